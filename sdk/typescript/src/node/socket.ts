/** One WebSocket, read a message at a time. */

import type { Socket as TcpSocket } from "node:net";
import { text } from "node:stream/consumers";
import type { ClientOptions, WebSocket } from "ws";

import { ConnectionLostError, FumehoodError } from "../errors.js";
import type { Link } from "../link.js";

const TOO_BIG = 1009;
const MOST_UNREAD = 16;

export class Socket {
  private readonly unread: string[] = [];
  private tcp?: TcpSocket;
  private failure?: { reason: unknown };
  private wake = () => {};

  /** Begins to connect. */
  static async to(link: Link, options: ClientOptions): Promise<Socket> {
    const { WebSocket } = await import("ws");
    const webSocket = new WebSocket(`${link.origin.replace(/^http/, "ws")}${link.prefix}/rpc`, {
      ...options,
      headers: await link.credentials.headers({}),
      maxPayload: 0, // the gateway bounds a task's result
      perMessageDeflate: false,
    });
    return new Socket(link, webSocket);
  }

  private constructor(
    private readonly link: Link,
    private readonly webSocket: WebSocket,
  ) {
    const timer = setTimeout(() => this.close(link.notConnected()), link.connectMs);
    webSocket.on("upgrade", ({ socket }) => {
      this.tcp = socket.on("timeout", () => this.close(link.silent()));
    });
    webSocket.on("unexpected-response", async (_, answer) => {
      this.close(link.refusal(answer.statusCode!, await text(answer).catch(() => "")));
    });
    webSocket.on("open", () => {
      clearTimeout(timer);
      this.wake();
    });
    webSocket.on("message", (message) => {
      if (this.unread.push(message.toString()) > MOST_UNREAD) webSocket.pause();
      this.wake();
    });
    webSocket.on("error", (error) => this.close(link.failed(error)));
    webSocket.on("close", (code, reason) => {
      clearTimeout(timer);
      const Kind = code === TOO_BIG ? FumehoodError : ConnectionLostError;
      const why = reason.length ? `: ${reason}` : "";
      this.close(new Kind("connection", `the connection ended before the answer did${why}`));
    });
  }

  get isOpen(): boolean {
    return this.webSocket.readyState === this.webSocket.OPEN;
  }

  async send(message: string): Promise<void> {
    this.tcp?.ref();
    await this.until(() => this.isOpen);
    this.webSocket.send(message);
  }

  /** The gateway's pings keep this from timing out while a task is quiet. */
  async receive(): Promise<string> {
    if (!this.unread.length) {
      this.webSocket.resume();
      this.tcp?.setTimeout(this.link.idleMs);
      await this.until(() => this.unread.length > 0);
      this.tcp?.setTimeout(0);
    }
    return this.unread.shift()!;
  }

  /** Until the next `send`, it answers pings, and keeps no process alive. */
  rest(): void {
    this.webSocket.resume();
    this.tcp?.unref();
  }

  close(reason?: unknown): void {
    this.failure ??= { reason };
    this.webSocket.terminate();
    this.wake();
  }

  private async until(condition: () => boolean): Promise<void> {
    while (!condition()) {
      if (this.failure) throw this.failure.reason;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }
}
