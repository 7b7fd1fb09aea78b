/** Requests and tasks over HTTP. */

import { reported } from "./errors.js";
import { parse } from "./events.js";
import type { Link } from "./link.js";
import type { Archive, Platform, Transport } from "./platform.js";
import { cutShort } from "./retries.js";
import { sha256, toJson, utf8 } from "./signing.js";
import type { Submission } from "./task.js";
import type { Json, RunBody, ServerInfo } from "./types.js";

export interface Request extends Partial<Submission> {
  tar?: Uint8Array | Archive;
  /** Whether the gateway keeps this answer from falling silent. */
  isLively?: boolean;
}

const TASK_PATHS = ["/run", "/stream"];

export class Http implements Transport {
  constructor(
    private readonly link: Link,
    private readonly platform: Platform,
  ) {}

  info(signal?: AbortSignal): Promise<ServerInfo> {
    return this.json("GET", "/v1/info", { signal, isLively: true });
  }

  async run(task: Submission): Promise<RunBody> {
    if (this.platform.isPatient) return this.json("POST", "/run", task);
    let taskId;
    for await (const { type, data } of this.stream(task)) {
      if (type === "final" || type === "error") taskId = data.task_id;
    }
    if (!taskId) throw cutShort();
    const body = await this.json<RunBody>("GET", `/v1/tasks/${taskId}`, { signal: task.signal });
    if (body.error) throw reported(body);
    return body;
  }

  stream(task: Submission) {
    return parse(this.exchange("POST", "/stream", { ...task, isLively: true }));
  }

  async json<T = Json>(method: string, path: string, request: Request): Promise<T> {
    const content = await text(this.exchange(method, path, request));
    try {
      return JSON.parse(content || "{}");
    } catch {
      throw this.link.refusal(200, "");
    }
  }

  /** The body of a good answer. Throws if the answer is not good, or is cut short. */
  async *exchange(method: string, path: string, request: Request): AsyncGenerator<Uint8Array> {
    const { link } = this;
    const outgoing = await this.prepare(method, path, request);
    request.signal?.throwIfAborted();

    const closer = new AbortController();
    const close = () => closer.abort(request.signal?.reason);
    let timer: ReturnType<typeof setTimeout> | undefined;
    const awaitMore = () => {
      if (request.isLively) timer = setTimeout(() => closer.abort(link.silent()), link.idleMs);
    };
    let hasEnded = false;
    request.signal?.addEventListener("abort", close);
    try {
      awaitMore();
      const { status, body } = await this.platform.send({ ...outgoing, signal: closer.signal });
      if (status < 200 || status >= 300) throw link.refusal(status, await text(body));
      for await (const chunk of body) {
        clearTimeout(timer); // the caller's own time is not the gateway's silence
        yield chunk;
        awaitMore();
      }
      hasEnded = true;
    } catch (error) {
      throw closer.signal.aborted ? closer.signal.reason : link.failed(error);
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener("abort", close);
      if (!hasEnded) close(); // which is what cancels a task that its caller has left
    }
  }

  private async prepare(method: string, path: string, { spec, tar, key }: Request) {
    const { origin, prefix, credentials } = this.link;
    const url = new URL(`${origin}${prefix}/${path.replace(/^\//, "")}`);
    const body = tar ?? (spec && utf8(toJson(spec)));
    const headers: Record<string, string> = key ? { "Idempotency-Key": key } : {};
    if (body) headers["Content-Type"] = tar ? "application/x-tar" : "application/json";

    let covered: unknown = spec ?? {};
    if (credentials.canSign && !TASK_PATHS.includes(path)) {
      const digest = body && "sha256" in body ? body.sha256 : await sha256(body ?? utf8(""));
      covered = { method, path: url.pathname.slice(prefix.length) + url.search, sha256: digest };
      headers["X-Pi-Content-Sha256"] = digest;
    }
    Object.assign(headers, await credentials.headers(covered));
    return { method, url: url.href, headers, body };
  }
}

async function text(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let whole = "";
  for await (const chunk of chunks) whole += decoder.decode(chunk, { stream: true });
  return whole;
}
