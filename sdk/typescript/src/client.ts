/** The client, as far as it is the same everywhere. */

import { FumehoodError, IncompatibleError, reported } from "./errors.js";
import { type AnswerEvent, type TaskEvent, toEvent } from "./events.js";
import { Http } from "./http.js";
import { Link, type Options } from "./link.js";
import type { Platform, Transport, UploadOptions } from "./platform.js";
import { CallResult, TaskResult } from "./results.js";
import { Retries } from "./retries.js";
import { toJson, utf8 } from "./signing.js";
import { Starts } from "./starts.js";
import { type Files, type Submission, type Task, toSubmission, type Uploaded } from "./task.js";
import { type Camel, camel, type Json, type RunBody, type ServerInfo } from "./types.js";

export const API_VERSION = 1;

const RUN_MS = 600_000;

/** An instruction for the model and the task's other fields, or just a task. */
export type Given = [instruction: string, task?: Task] | [task: Task];

type CallFields = Omit<Task, "input" | "calls">;

export abstract class Client {
  protected readonly starts = new Starts();
  readonly #platform: Platform;
  readonly #http: Http;
  readonly #tasks: Transport;
  readonly #retries: Retries;
  #info?: Camel<ServerInfo>;

  protected constructor(endpoint: string, options: Options, platform: (link: Link) => Platform) {
    const link = new Link(endpoint, options);
    this.#platform = platform(link);
    this.#http = new Http(link, this.#platform);
    this.#tasks = link.isWebSocket ? this.#platform.rpc() : this.#http;
    this.#retries = new Retries(options.retries ?? 4);
  }

  /** Closes the connections that wait for a next request. They keep no process alive. */
  close(): void {
    this.#platform.close();
  }

  /** Has the model work on an instruction, or runs `calls`, to the end. */
  async submitTask(...given: Given): Promise<TaskResult> {
    const note = this.starts.begin();
    const task = await this.#prepare(given);
    try {
      return new TaskResult(note(await this.#retries.of(() => this.#tasks.run(task), task.signal)));
    } catch (error) {
      if (error instanceof FumehoodError) note(error.body);
      throw error;
    }
  }

  /** The task's events, up to its `answer`. A task that ends otherwise throws. */
  async *submitTaskStream(...given: Given): AsyncGenerator<AnswerEvent, void> {
    for await (const event of this.stream(...given)) {
      if (event.type === "error") throw reported({ error: event.data, ...event.data });
      yield event.type === "final" ? toEvent<AnswerEvent>(event.id, "answer", event.data) : event;
    }
  }

  /** The events as the gateway names them: the last is a `final` or an `error`. */
  async *stream(...given: Given): AsyncGenerator<TaskEvent, void> {
    const note = this.starts.begin();
    const task = await this.#prepare(given);
    for await (const event of this.#retries.ofStream(() => this.#tasks.stream(task), task.signal)) {
      note(event.data);
      yield event;
    }
  }

  /** One call, for an agent loop of your own. A denial or a bad argument is a result. */
  async call(name: string, args: Json, task: CallFields = {}): Promise<CallResult> {
    const calls = [{ name, arguments: args }];
    try {
      return (await this.submitTask({ ...task, tools: task.tools ?? [name], calls })).calls[0]!;
    } catch (error) {
      if (error instanceof FumehoodError && ["denied", "invalid_request"].includes(error.code)) {
        const refused = error.body.calls?.[0];
        if (refused) return new CallResult(refused, error.body as RunBody);
      }
      throw error;
    }
  }

  /** One shell command, with ten minutes unless `timeouts` says otherwise. */
  run(command: string, task: CallFields = {}): Promise<CallResult> {
    const toolMs = task.timeouts?.toolMs ?? RUN_MS;
    const totalMs = task.timeouts?.totalMs ?? Math.max(toolMs, RUN_MS);
    const timeouts = { ...task.timeouts, toolMs, totalMs };
    return this.call("shell_command", { command }, { ...task, timeouts });
  }

  /** Starts a detached task, and gives its id. */
  async startTask(...given: Given): Promise<string> {
    const note = this.starts.begin();
    const task = await this.#prepare(given);
    task.spec.detach = true;
    const start = () => this.#http.json<RunBody>("POST", "/v1/tasks", task);
    return note(await this.#retries.of(start, task.signal)).task_id;
  }

  /** As far as it has got. Its `status` may also be `running`, `cancelled` or `error`. */
  async getTask(taskId: string): Promise<TaskResult> {
    return new TaskResult(await this.request<RunBody>("GET", taskPath(taskId)));
  }

  /** Gives the status that it ended with. */
  async cancelTask(taskId: string): Promise<RunBody["status"]> {
    return (await this.request<RunBody>("POST", `${taskPath(taskId)}/cancel`)).status;
  }

  /** The formats `openai` and `anthropic` are what those APIs take as `tools`. */
  async listTools(format: "fumehood" | "openai" | "anthropic" = "fumehood"): Promise<Json[]> {
    const path = `/v1/tools?${new URLSearchParams({ format })}`;
    return (await this.request<{ tools: Json[] }>("GET", path)).tools;
  }

  /** Throws `IncompatibleError` unless the gateway serves this client's version of the API. */
  async serverInfo(signal?: AbortSignal): Promise<Camel<ServerInfo>> {
    const info = camel(await this.#retries.of(() => this.#tasks.info(signal), signal));
    if (!info.apiVersions?.includes(API_VERSION)) {
      throw new IncompatibleError(
        "incompatible",
        `this client speaks version ${API_VERSION} of the API, and gateway ${info.version} ` +
          `serves [${info.apiVersions ?? ""}]; install the SDK of that release`,
      );
    }
    return (this.#info = info);
  }

  /** Sends a folder's contents, a file, or a tar. The result serves as `upload` in many tasks. */
  async upload(files: Files, options: UploadOptions = {}): Promise<Uploaded> {
    const { signal } = options;
    const packed = typeof files === "string" ? await this.#platform.pack(files, options) : null;
    const tar = packed ?? (files as Uint8Array);
    try {
      const path = `/v1/uploads${packed ? `?source=${packed.source}` : ""}`;
      const send = () => this.#http.json("POST", path, { tar, signal });
      const stored = await this.#retries.of(send, signal);
      return { digest: String(stored.upload), skipped: packed?.skipped ?? [] };
    } finally {
      await packed?.remove();
    }
  }

  /** Any route of the API that answers with a file. Throws if the file is cut short. */
  download(method: string, path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array> {
    return this.#http.exchange(method.toUpperCase(), path, { signal });
  }

  /** Any route of the API that speaks JSON. Just a GET is ever sent again. */
  request<T = Json>(method: string, path: string, body?: Json, signal?: AbortSignal): Promise<T> {
    const send = () => this.#http.json<T>(method.toUpperCase(), path, { spec: body, signal });
    return method.toUpperCase() === "GET" ? this.#retries.of(send, signal) : send();
  }

  async #prepare([first, fields]: Given): Promise<Submission> {
    const task = typeof first === "string" ? { ...fields, input: first } : first;
    const { signal, upload } = task;
    const { requestMb } = this.#info ?? (await this.serverInfo(signal));
    const digests = [];
    for (const files of [upload ?? []].flat()) digests.push(await this.#digestOf(files, signal));
    const submission = toSubmission(task, Array.isArray(upload) ? digests : digests[0]);
    const text = toJson(submission.spec);
    if (utf8(text).length > requestMb * 2 ** 20) {
      const problem = `the task is over limits.request_mb, ${requestMb} MB`;
      throw new FumehoodError("too_large", `${problem}; send large files as an upload`);
    }
    return { ...submission, spec: JSON.parse(text) }; // a copy, which the caller cannot change
  }

  async #digestOf(files: Files | Uploaded, signal?: AbortSignal): Promise<string> {
    const isUnsent = typeof files === "string" || files instanceof Uint8Array;
    const { digest } = isUnsent ? await this.upload(files, { signal }) : files;
    if (!digest) throw new TypeError("upload is a path, the bytes of a tar, or what upload() gave");
    return digest;
  }
}

export function taskPath(taskId: string): string {
  if (!/^\w+$/.test(taskId)) throw new FumehoodError("not_found", "that is not a task's id");
  return `/v1/tasks/${taskId}`;
}
