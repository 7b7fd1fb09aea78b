/** What a signature covers, and how it is made. */

import { FumehoodError } from "./errors.js";

export const utf8 = (text: string) => new TextEncoder().encode(text);

export function toJson(value: unknown): string {
  return JSON.stringify(value, (name, member) => {
    if (typeof member === "number" && !Number.isFinite(member)) {
      throw new FumehoodError("invalid_request", `${name} is ${member}, which JSON cannot carry`);
    }
    return member;
  });
}

/** What Python's `json.dumps(sort_keys=True, ensure_ascii=False)` makes of `toJson(value)`. */
export function canonical(value: unknown): string {
  return dump(JSON.parse(toJson(value)));
}

export async function signature(secretKey: string, timestamp: string, text: string) {
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", utf8(secretKey), algorithm, false, ["sign"]);
  return hex(await crypto.subtle.sign("HMAC", key, utf8(`${timestamp}\n${text}`)));
}

export async function sha256(data: Uint8Array): Promise<string> {
  return hex(await crypto.subtle.digest("SHA-256", data as BufferSource));
}

function dump(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(dump).join(", ")}]`;
  if (typeof value === "object" && value !== null) {
    const members = Object.entries(value)
      .sort(([a], [b]) => byCodePoint(a, b))
      .map(([name, member]) => `${JSON.stringify(name)}: ${dump(member)}`);
    return `{${members.join(", ")}}`;
  }
  // Python turns to an exponent sooner, and gives it two digits. Other numbers are written alike.
  if (typeof value === "number" && value !== 0 && Math.abs(value) < 1e-4) {
    return value.toExponential().replace(/e-(\d)$/, "e-0$1");
  }
  return JSON.stringify(value);
}

/** JavaScript's own order is by UTF-16 unit, which puts an emoji before U+FF5A. */
function byCodePoint(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a[index] === b[index]) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

function hex(data: ArrayBuffer): string {
  return Array.from(new Uint8Array(data), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
