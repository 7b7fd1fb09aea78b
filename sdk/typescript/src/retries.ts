/** When to try again. A task goes under one idempotency key, so no attempt runs it a second time. */

import { ConnectionLostError, ConnectTimeoutError, FumehoodError } from "./errors.js";
import type { TaskEvent } from "./events.js";

const FIRST_PAUSE_MS = 250;
const BUSY_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 8000;

export class Retries {
  constructor(private readonly most: number) {}

  async of<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        await this.pauseOrThrow(error, failures, signal);
      }
    }
  }

  /** Each event once and in order, up to a `final` or an `error`. Anything less throws. */
  async *ofStream(attempt: () => AsyncIterable<TaskEvent>, signal?: AbortSignal) {
    let [failures, lastId, hasEnded] = [0, 0, false];
    while (!hasEnded) {
      try {
        for await (const event of attempt()) {
          if (event.id <= lastId) continue;
          checkFollows(lastId, event);
          [failures, lastId, hasEnded] = [0, event.id, ["final", "error"].includes(event.type)];
          yield event;
        }
        if (!hasEnded) throw cutShort();
      } catch (error) {
        if (!hasEnded) await this.pauseOrThrow(error, ++failures, signal);
      }
    }
  }

  private async pauseOrThrow(error: unknown, failures: number, signal?: AbortSignal) {
    signal?.throwIfAborted();
    if (!(error instanceof FumehoodError) || !mayPass(error) || failures > this.most) throw error;
    const first = error.code === "busy" ? BUSY_PAUSE_MS : FIRST_PAUSE_MS;
    const pause = Math.min(first * 2 ** (failures - 1), LONGEST_PAUSE_MS);
    await sleep(pause * (1 + Math.random() / 4), signal);
  }
}

export function cutShort(): FumehoodError {
  return new ConnectionLostError("connection", "the stream ended before the task did");
}

function mayPass(error: FumehoodError): boolean {
  const isLost = error instanceof ConnectionLostError || error instanceof ConnectTimeoutError;
  return (isLost || ["busy", "interrupted"].includes(error.code)) && !error.body.task_id;
}

function checkFollows(lastId: number, event: TaskEvent): void {
  if (event.id !== lastId + 1 && event.type !== "error") {
    const problem = "some of the task's output was not kept while no one listened";
    throw new FumehoodError("connection", `${problem}; its result has the head and the tail`);
  }
}

function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      signal?.aborted ? reject(signal.reason) : resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
