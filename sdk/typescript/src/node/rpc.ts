/** Tasks over JSON-RPC. A WebSocket carries one at a time, so a slow reader holds up no other. */

import { reported } from "../errors.js";
import { type TaskEvent, toEvent } from "../events.js";
import type { Link } from "../link.js";
import type { Transport } from "../platform.js";
import { toJson } from "../signing.js";
import type { Submission } from "../task.js";
import type { Json, RunBody, ServerInfo } from "../types.js";
import { type Connections, KEPT, KEPT_MS } from "./connections.js";
import { Socket } from "./socket.js";

interface Message {
  params?: { id: number; type: string; data: unknown };
  result?: unknown;
  error?: { data: Partial<RunBody> };
}

export class Rpc implements Transport {
  /** Each with the timer that closes it. */
  private readonly idle = new Map<Socket, NodeJS.Timeout>();

  constructor(
    private readonly link: Link,
    private readonly options: Connections["options"],
  ) {}

  close(): void {
    for (const socket of this.idle.keys()) this.take(socket).close();
  }

  info(signal?: AbortSignal): Promise<ServerInfo> {
    return this.result("server.info", {}, signal);
  }

  run({ spec, key, signal }: Submission): Promise<RunBody> {
    return this.result("task.submit", { ...spec, idempotency_key: key }, signal);
  }

  async *stream({ spec, key, signal }: Submission): AsyncGenerator<TaskEvent> {
    const task = { ...spec, idempotency_key: key, stream: true };
    for await (const { params, error } of this.call("task.submit", task, signal)) {
      if (params) yield toEvent<TaskEvent>(params.id, params.type, params.data);
      else if (error && !error.data.task_id) throw reported(error.data); // so no event told of it
    }
  }

  private async result<T>(method: string, params: Json, signal?: AbortSignal): Promise<T> {
    let response: Message = {};
    for await (response of this.call(method, params, signal));
    if (response.error) throw reported(response.error.data);
    return response.result as T;
  }

  /** The request's notifications, and then its response. */
  private async *call(method: string, params: Json, signal?: AbortSignal) {
    const { credentials } = this.link;
    const request = { jsonrpc: "2.0", id: 1, method, params };
    const auth = credentials.canSign ? await credentials.sign(request) : undefined;
    const socket = await this.connect();
    const close = () => socket.close(signal?.reason);
    let response: Message | undefined;
    signal?.addEventListener("abort", close);
    try {
      signal?.throwIfAborted();
      await socket.send(toJson({ ...request, auth }));
      while (!response) {
        const message: Message = JSON.parse(await socket.receive());
        if (message.params) yield message;
        else response = message;
      }
    } finally {
      signal?.removeEventListener("abort", close);
      // Closing is what cancels a task that its caller has left.
      if (!response || response.error?.data.error?.code === "unauthenticated") close();
      else this.keep(socket);
    }
    yield response;
  }

  private connect(): Socket | Promise<Socket> {
    for (const socket of [...this.idle.keys()].reverse()) {
      if (this.take(socket).isOpen) return socket;
    }
    return Socket.to(this.link, this.options);
  }

  private keep(socket: Socket): void {
    if (this.idle.size >= KEPT) return socket.close();
    socket.rest();
    this.idle.set(socket, setTimeout(() => this.take(socket).close(), KEPT_MS).unref());
  }

  private take(socket: Socket): Socket {
    clearTimeout(this.idle.get(socket));
    this.idle.delete(socket);
    return socket;
  }
}
