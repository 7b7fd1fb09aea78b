/** Where the gateway is, who calls it, and what it is called when the way there fails. */

import { Credentials, type Keys } from "./credentials.js";
import {
  ConnectionLostError,
  ConnectTimeoutError,
  FumehoodError,
  IdleTimeoutError,
  reported,
} from "./errors.js";

export interface Options extends Keys {
  /** Seconds; 10 by default. */
  connectTimeout?: number;
  /** Seconds; 60 by default. The gateway breaks a stream's silence every 10. */
  idleTimeout?: number;
  /** 4 by default. */
  retries?: number;
  /** Without it, a token goes by `http` or `ws` to loopback alone. */
  allowPlaintext?: boolean;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1; // a longer one would go off at once
const LOOPBACK = /^(localhost|\[::1\]|127(\.\d+){3})$/;

/** For failures that no retry would mend. */
const TLS_REMEDIES: [RegExp, string][] = [
  [/CERT|UNABLE_TO_VERIFY/, "name its authority in caFile or NODE_EXTRA_CA_CERTS"],
  [/WRONG_VERSION_NUMBER|wrong version number/, "that port does not speak TLS"],
];

export class Link {
  /** As http or https. */
  readonly origin: string;
  readonly prefix: string;
  readonly isWebSocket: boolean;
  readonly credentials: Credentials;
  readonly connectMs: number;
  readonly idleMs: number;

  constructor(endpoint: string, options: Options) {
    const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
    if (!url || !/^(http|ws)s?:$/.test(url.protocol)) {
      const problem = "the endpoint must begin with http:// or https://, or ws:// or wss://";
      throw new FumehoodError("connection", `${problem}, and name a host`);
    }
    this.origin = url.origin.replace(/^ws/, "http");
    this.prefix = url.pathname.replace(/(\/rpc)?\/?$/, "");
    this.isWebSocket = url.protocol.startsWith("ws");
    this.credentials = new Credentials(options);
    const isPrivate = this.origin.startsWith("https:") || LOOPBACK.test(url.hostname);
    if (!isPrivate && !this.credentials.canSign && !options.allowPlaintext) {
      const problem = `the token would cross the network to ${url.origin} in the clear`;
      const remedy = "Use https:// or wss://, or set allowPlaintext";
      throw new FumehoodError("connection", `${problem}. ${remedy}`);
    }
    this.connectMs = Math.min((options.connectTimeout ?? 10) * 1000, LONGEST_TIMER_MS);
    this.idleMs = Math.min((options.idleTimeout ?? 60) * 1000, LONGEST_TIMER_MS);
  }

  notConnected(): FumehoodError {
    const problem = `took no connection within ${this.connectMs / 1000} s`;
    return new ConnectTimeoutError("timeout", `the gateway at ${this.origin} ${problem}`);
  }

  silent(): FumehoodError {
    const problem = `was silent for ${this.idleMs / 1000} s`;
    return new IdleTimeoutError("timeout", `the gateway at ${this.origin} ${problem}`);
  }

  /** Whatever a connection failed with, as one of our errors. */
  failed(error: unknown): FumehoodError {
    if (error instanceof FumehoodError) return error;
    const { message, code } = ((error as Error).cause ?? error) as Error & { code?: string };
    const problem = `the connection to the gateway at ${this.origin} failed: ${message || code}`;
    const remedy = TLS_REMEDIES.find(([sign]) => sign.test(`${code} ${message}`))?.[1];
    const failure = remedy
      ? new FumehoodError("connection", `${problem.trim()}; ${remedy}`)
      : new ConnectionLostError("connection", problem);
    return Object.assign(failure, { cause: error });
  }

  /** The error in an HTTP answer, which may be a proxy's. */
  refusal(status: number, content: string): FumehoodError {
    try {
      const error = reported(JSON.parse(content));
      if (typeof error.code === "string") return error;
    } catch {}
    const Kind = [502, 503, 504].includes(status) ? ConnectionLostError : FumehoodError;
    return new Kind("connection", `${this.origin} answered ${status}, and not as a gateway does`);
  }
}
