/** What tasks and calls come to. */

import { FumehoodError, ToolTimeoutError } from "./errors.js";
import { type Camel, camel, type RunBody, type Schemas } from "./types.js";

export interface CallResult extends Camel<Schemas["ToolResult"]> {}

export class CallResult {
  readonly taskId: string;
  readonly #task: RunBody;

  constructor(call: Schemas["ToolResult"], task: RunBody) {
    Object.assign(this, camel(call));
    this.taskId = task.task_id;
    this.#task = task;
  }

  /** The whole answer of `/run`. */
  get task(): RunBody {
    return this.#task;
  }

  /** Throws unless the call was `ok`. */
  check(): this {
    if (this.status === "ok") return this;
    const Kind = this.status === "timeout" ? ToolTimeoutError : FumehoodError;
    throw new Kind(this.status, this.reason ?? `exit code ${this.exitCode}`, this.#task);
  }
}

export class TaskResult {
  readonly taskId: string;
  /** `completed`, or `failed` when a direct call ran and was not `ok`. */
  readonly status: RunBody["status"];
  /** The model's answer, or the text of the last call. */
  readonly result: string;
  readonly calls: CallResult[];
  readonly usage: Camel<Schemas["Usage"]>;
  readonly receipt: Schemas["Receipt"] | null;
  readonly artifacts: string[];
  readonly #body: RunBody;

  constructor(body: RunBody) {
    this.taskId = body.task_id;
    this.status = body.status;
    this.result = body.final ?? "";
    this.calls = body.calls.map((call) => new CallResult(call, body));
    this.usage = camel(body.usage ?? {});
    this.receipt = body.receipt ?? null;
    this.artifacts = body.artifacts ?? [];
    this.#body = body;
  }

  /** The whole answer of `/run`. */
  get body(): RunBody {
    return this.#body;
  }

  /** Throws if the task failed, as its last call then did. */
  check(): this {
    if (this.status === "failed") this.calls.at(-1)?.check();
    return this;
  }
}
