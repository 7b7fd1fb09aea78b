import type { RunBody } from "./types.js";

/** `code` is the gateway's error code, or `connection` or `incompatible` where it gave none. */
export class FumehoodError extends Error {
  override name = this.constructor.name;

  constructor(
    readonly code: string,
    message: string,
    /** All that the gateway said, with the task's fields where one had begun. */
    readonly body: Partial<RunBody> = {},
  ) {
    super(message);
  }
}

/** The gateway could not be reached, or the connection ended before the answer did. */
export class ConnectionLostError extends FumehoodError {}

/** The gateway does not serve the version of the API that this client speaks. */
export class IncompatibleError extends FumehoodError {}

export class FumehoodTimeoutError extends FumehoodError {}

/** Connecting took too long: to the gateway, or from there to the model. */
export class ConnectTimeoutError extends FumehoodTimeoutError {}

/** The gateway, or its model, fell silent. */
export class IdleTimeoutError extends FumehoodTimeoutError {}

/** The task ran past `timeouts.totalMs`. */
export class TotalTimeoutError extends FumehoodTimeoutError {}

/** A call ran past `timeouts.toolMs`. */
export class ToolTimeoutError extends FumehoodTimeoutError {}

const BY_STAGE: Record<string, typeof FumehoodError> = {
  connect: ConnectTimeoutError,
  idle: IdleTimeoutError,
  total: TotalTimeoutError,
};

/** The error in a body that the gateway sent. */
export function reported(body: Partial<RunBody>): FumehoodError {
  const { code, message, stage } = body.error!;
  return new (BY_STAGE[stage ?? ""] ?? FumehoodError)(code, message, body);
}
