/** A task's events, and the parsing of server-sent ones. */

import { utf8 } from "./signing.js";
import type { Json, Schemas } from "./types.js";

class Event {
  constructor(
    readonly id: number,
    readonly type: string,
    readonly data: unknown,
  ) {}

  /** The text of an answer, a token, a thought, a piece of output or a call's result. */
  get content(): string {
    const { content, text, result } = this.data as Record<string, string | undefined>;
    return content ?? text ?? result ?? "";
  }

  get toolName(): string | undefined {
    return (this.data as Partial<Schemas["ToolCall"]>).name;
  }

  get arguments(): Json | undefined {
    return (this.data as Partial<Schemas["ToolCall"]>).arguments;
  }

  /** The exact bytes of a `tool_output`. */
  get output(): Uint8Array {
    const { base64, text } = this.data as Schemas["ToolOutput"];
    return base64 ? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)) : utf8(text);
  }
}

type EventOf<Sent> = Sent extends { event: infer Type; data: infer Data }
  ? Omit<Event, "type" | "data"> & { readonly type: Type; readonly data: Data }
  : never;

/** Its `type` tells the shape of its `data`. */
export type TaskEvent = EventOf<Schemas["StreamEvent"]>;

/** The same, with `final` named `answer`, and no `error`. */
export type AnswerEvent =
  | Exclude<TaskEvent, { type: "final" | "error" }>
  | EventOf<{ event: "answer"; data: Schemas["Final"] }>;

export function toEvent<E extends TaskEvent | AnswerEvent>(
  id: number,
  type: string,
  data: unknown,
) {
  return new Event(id, type, data) as E;
}

/** An event that is cut short is never given. */
export async function* parse(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<TaskEvent> {
  let fields = new Map<string, string>();
  for await (const line of lines(chunks)) {
    if (line) {
      const colon = line.indexOf(": ");
      fields.set(line.slice(0, colon), line.slice(colon + 2));
    } else {
      const [id, type, data] = ["id", "event", "data"].map((name) => fields.get(name));
      if (type && data) yield toEvent<TaskEvent>(Number(id), type, JSON.parse(data));
      fields = new Map();
    }
  }
}

async function* lines(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unended = "";
  for await (const chunk of chunks) {
    const pieces = decoder.decode(chunk, { stream: true }).split("\n");
    pieces[0] = unended + pieces[0];
    unended = pieces.pop()!;
    yield* pieces;
  }
}
