/** Where in a folder an artifact may go. Tool code chose its name, and a link's target. */

import type { BigIntStats, PathLike } from "node:fs";
import fs from "node:fs/promises";
import { basename, dirname, join, parse, sep } from "node:path";

export const IS_WINDOWS = sep === "\\";

const MOST_LINKS = 40; // in one path, as the kernel counts
const MOST_NAME_BYTES = 230; // which leaves room for a suffix

// A hook or a setting in `.git` would be run by the user's next git command. Any system may mount a
// disk of another, so the names that NTFS and HFS+ take for `.git` are refused everywhere.
const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
const GIT = /(^|\\)(\.git|git~\d+)[. ]*($|[:\\])/i;
const NOT_ON_WINDOWS =
  /[\x00-\x1f\\:*?"<>|]|[. ]$|^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)/i;

/** Whether one part of a path names an ordinary entry of the folder that it is in. */
export function isSafe(name: string, onWindows = IS_WINDOWS): boolean {
  if (["", ".", ".."].includes(name) || GIT.test(name.replace(IGNORED_BY_HFS, ""))) return false;
  return !(onWindows && NOT_ON_WINDOWS.test(name));
}

export const slashed = (path: string) => path.replaceAll(sep, "/");
export const parentOf = (name: string) => name.slice(0, Math.max(name.lastIndexOf("/"), 0));

/** Follows no link, and gives nothing if nothing is there. */
export function lookAt(path: PathLike): Promise<BigIntStats | undefined> {
  return fs.lstat(path, { bigint: true }).catch((error) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
    return undefined;
  });
}

export async function readLink(path: string): Promise<Buffer> {
  return Buffer.from(slashed(await fs.readlink(path, "latin1")), "latin1");
}

/** The suffix comes last, so that no test runner or compiler takes the copy for a source. */
export function nameBeside(path: string, number: number): string {
  const start = Buffer.from(basename(path)).subarray(0, MOST_NAME_BYTES);
  const name = new TextDecoder().decode(start, { stream: true }); // less a letter that was cut
  return join(dirname(path), `${name}.fumehood${number > 1 ? `-${number}` : ""}`);
}

/** Whether `link` will lead to a place in `root`, once the planned links have been made. */
export async function staysWithin(link: string, root: string, planned: Map<string, string>) {
  // With `..` after a name, a link that a later task brings could change where this one leads.
  const names = planned.get(link)!.replace(/^(\.\.?(\/+|$))*/, "");
  if (!names.split("/").every((name) => ["", "."].includes(name) || isSafe(name))) return false;
  let [path, ahead, followed] = [dirname(link), [basename(link)], 0];
  for (let part; (part = ahead.shift()) !== undefined;) {
    const step = join(path, part);
    const target = planned.get(step) ?? (await fs.readlink(step).catch(() => undefined));
    if (target === undefined) {
      path = step;
    } else {
      if (++followed > MOST_LINKS) return false;
      const top = parse(target).root;
      path = top || path;
      ahead = [...slashed(target.slice(top.length)).split("/"), ...ahead];
    }
  }
  return join(path, sep).startsWith(join(root, sep));
}
