/** What both entry points offer beside their client. */

export { API_VERSION } from "./client.js";
export {
  ConnectionLostError,
  ConnectTimeoutError,
  FumehoodError,
  FumehoodTimeoutError,
  IdleTimeoutError,
  IncompatibleError,
  ToolTimeoutError,
  TotalTimeoutError,
} from "./errors.js";
export type { AnswerEvent, TaskEvent } from "./events.js";
export type { Options } from "./link.js";
export type { Progress, UploadOptions } from "./platform.js";
export { CallResult, TaskResult } from "./results.js";
export type { Files, Task, Uploaded } from "./task.js";
export type { Schemas } from "./types.js";
