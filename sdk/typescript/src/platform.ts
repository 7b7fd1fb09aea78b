/** What the client needs of the place where it runs. */

import type { TaskEvent } from "./events.js";
import type { Submission } from "./task.js";
import type { RunBody, ServerInfo } from "./types.js";

/** Is told the size of each piece that has been transferred. */
export type Progress = (bytes: number) => void;

export interface UploadOptions {
  /** Leaves out more than git does. Each is read as a line of `.gitignore`. */
  exclude?: string[];
  progress?: Progress;
  signal?: AbortSignal;
}

/** A tar that can be signed, and be sent a second time. */
export interface Archive {
  size: number;
  sha256: string;
  skipped: string[];
  /** Names the folder or the file that was packed. */
  source: string;
  chunks(): AsyncIterable<Uint8Array>;
  remove(): Promise<void>;
}

export interface Outgoing {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array | Archive | undefined;
  /** Aborting closes the connection. */
  signal: AbortSignal;
}

export interface Answer {
  status: number;
  body: AsyncIterable<Uint8Array>;
}

/** One attempt at each thing that can go by HTTP or by WebSocket. */
export interface Transport {
  info(signal?: AbortSignal): Promise<ServerInfo>;
  run(task: Submission): Promise<RunBody>;
  stream(task: Submission): AsyncIterable<TaskEvent>;
}

export interface Platform {
  /** Follows no redirect. */
  send(request: Outgoing): Promise<Answer>;
  /** Whether `send` can wait for an answer as long as a task may take. */
  isPatient: boolean;
  rpc(): Transport;
  pack(path: string, options: UploadOptions): Promise<Archive>;
  close(): void;
}
