/** A task as a caller gives it, and as the gateway takes it. */

import { type Camel, type Json, type Schemas, snake } from "./types.js";

/** Files that the gateway has. It serves as `upload` in many tasks. */
export interface Uploaded {
  digest: string;
  /** What a workspace cannot hold: sockets, pipes, devices, and names that are not UTF-8. */
  skipped: string[];
}

/** Under Node, the path of a folder or a file. Anywhere, a tar or tar.gz. */
export type Files = string | Uint8Array;

type Nested = "calls" | "sandbox" | "timeouts" | "upload";

export interface Task extends Camel<Omit<Schemas["TaskSpec"], Nested>> {
  calls?: Camel<Schemas["CallSpec"]>[];
  sandbox?: Camel<Schemas["SandboxSpec"]>;
  timeouts?: Camel<Schemas["TimeoutSpec"]>;
  /** Several are laid in order. */
  upload?: Files | Uploaded | (Files | Uploaded)[];
  /** A new one by default. */
  idempotencyKey?: string;
  /** Aborting cancels the task, unless it is detached. */
  signal?: AbortSignal;
}

/** The same on every attempt. */
export interface Submission {
  spec: Json;
  key: string;
  signal?: AbortSignal;
}

export function toSubmission(task: Task, upload: string | string[] | undefined): Submission {
  const { calls, sandbox, timeouts, idempotencyKey, signal, ...rest } = task;
  const spec = {
    ...snake(rest),
    upload,
    calls: calls?.map(snake),
    sandbox: sandbox && snake(sandbox),
    timeouts: timeouts && snake(timeouts),
  };
  const key = idempotencyKey || crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { spec, key, signal };
}
