/** The client for wherever there is `fetch`. */

import { Client } from "./client.js";
import { FumehoodError } from "./errors.js";
import type { Link, Options } from "./link.js";
import type { Answer, Outgoing, Platform } from "./platform.js";

export * from "./exports.js";

export class AgentClient extends Client {
  constructor(endpoint: string, options: Options = {}) {
    super(endpoint, options, platform);
  }
}

function platform(link: Link): Platform {
  const needsNode = (what: string) => (): never => {
    throw new FumehoodError("invalid_request", `${what} needs Node`);
  };
  return {
    send: (request) => send(link, request),
    isPatient: false, // most give up after five silent minutes
    rpc: needsNode("give an http:// or https:// endpoint: a WebSocket with headers"),
    pack: needsNode("give the bytes of a tar: a path"),
    close() {},
  };
}

async function send(link: Link, { url, body, ...rest }: Outgoing): Promise<Answer> {
  const closer = new AbortController();
  rest.signal.addEventListener("abort", () => closer.abort());
  // fetch does not tell when it has connected, so the version check stands in for that.
  const timer = url.endsWith("/v1/info")
    ? setTimeout(() => closer.abort(link.notConnected()), link.connectMs)
    : undefined;
  try {
    const response = await fetch(url, {
      ...rest,
      body: body as BodyInit | undefined,
      signal: closer.signal,
      redirect: "manual",
      credentials: "omit",
    });
    return { status: response.status, body: chunks(response) };
  } finally {
    clearTimeout(timer);
  }
}

/** Not every browser can iterate a body itself. */
async function* chunks({ body }: Response): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  for (let next; reader && !(next = await reader.read()).done;) yield next.value;
}
