/** When this client's tasks began. A local file that is newer than that is the user's own work. */

const MOST_TASKS = 10_000;

/** By this machine's clock, which stamps its files, and which may not be the gateway's. */
export class Starts {
  readonly #byTask = new Map<string, number>();

  of(taskId: string): number | undefined {
    return this.#byTask.get(taskId);
  }

  /** Gives a function to pass the gateway's answers through, as one has the task's id. */
  begin(): <T extends object>(answer: T) => T {
    const beganMs = Date.now();
    return (answer) => {
      const { task_id: taskId } = answer as { task_id?: string };
      if (taskId && !this.#byTask.has(taskId)) this.#byTask.set(taskId, beganMs);
      if (this.#byTask.size > MOST_TASKS) this.#byTask.delete(this.#byTask.keys().next().value!);
      return answer;
    };
  }
}
