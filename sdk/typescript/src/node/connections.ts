/** HTTP by Node's own modules. Its `fetch` is slower, and gives up on a long task. */

import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { pipeline } from "node:stream";

import type { Link } from "../link.js";
import type { Answer, Outgoing } from "../platform.js";

export interface Route {
  /** The authorities to trust, in place of Node's and those in NODE_EXTRA_CA_CERTS. */
  caFile?: string;
  /** Makes the connections, such as through a proxy. */
  agent?: http.Agent;
}

export const KEPT = 32;
export const KEPT_MS = 60_000; // the gateway closes an idle connection a little later
const PROBE_MS = 60_000; // `/run` has no heartbeat, so TCP finds a gateway that is gone

export class Connections {
  readonly options: { ca?: Buffer; agent?: http.Agent };
  private readonly module: typeof http | typeof https;
  private readonly pool: http.Agent;

  constructor(
    private readonly link: Link,
    { caFile, agent }: Route,
  ) {
    this.options = { ca: caFile ? readFileSync(caFile) : undefined, agent };
    this.module = link.origin.startsWith("https") ? https : http;
    this.pool = new this.module.Agent({
      keepAlive: true,
      keepAliveMsecs: PROBE_MS,
      maxFreeSockets: KEPT,
      timeout: KEPT_MS,
    });
  }

  close(): void {
    for (const socket of Object.values(this.pool.freeSockets).flat()) socket?.destroy();
  }

  send({ url, method, headers, body, signal }: Outgoing): Promise<Answer> {
    const { ca, agent = this.pool } = this.options;
    const size = body instanceof Uint8Array ? body.length : (body?.size ?? 0);
    return new Promise((resolve, reject) => {
      const sized = { ...headers, "Content-Length": size };
      const request = this.module.request(url, { method, headers: sized, agent, ca });
      signal.addEventListener("abort", () => request.destroy(new Error("aborted")));
      request.on("error", reject);
      request.on("response", (answer) => resolve({ status: answer.statusCode!, body: answer }));
      if (!request.reusedSocket) this.limitConnecting(request);
      if (size > 0) this.limitSending(request);
      if (!body || body instanceof Uint8Array) request.end(body);
      else pipeline(body.chunks(), request, (error) => error && reject(error));
    });
  }

  private limitConnecting(request: http.ClientRequest): void {
    const timer = setTimeout(() => request.destroy(this.link.notConnected()), this.link.connectMs);
    const stop = () => clearTimeout(timer);
    request.on("close", stop).on("response", stop).on("finish", stop);
    request.on("socket", (socket) => {
      socket.once(this.module === https ? "secureConnect" : "connect", stop);
    });
  }

  private limitSending(request: http.ClientRequest): void {
    const giveUp = () => request.destroy(this.link.silent());
    request.setTimeout(this.link.idleMs);
    request.on("timeout", giveUp).on("finish", () => request.off("timeout", giveUp));
  }
}
