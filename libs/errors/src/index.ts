/** Every failure that a caller can see. Each has one HTTP status, and the codes are part of the API. */
const STATUS = {
  invalid_request: 400,
  invalid_arguments: 400,
  invalid_config: 400,
  invalid_skill: 422,
  unauthenticated: 401,
  forbidden: 403,
  approval_required: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  not_runnable: 422,
  skill_failed: 422,
  cancelled: 499,
  internal: 500,
  corrupt: 500,
  model_failed: 502,
  unavailable: 503,
  timeout: 504,
} as const;

export type ErrorCode = keyof typeof STATUS;

export class HermesError extends Error {
  override readonly name = 'HermesError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  get httpStatus(): number {
    return STATUS[this.code];
  }

  /** Whether the same request may succeed later. Whether it is safe to repeat is the caller's question. */
  get retryable(): boolean {
    return this.code === 'unavailable' || this.code === 'timeout';
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Classes anything thrown, including the reason of an aborted signal. */
export function toHermesError(error: unknown): HermesError {
  if (error instanceof HermesError) return error;
  const name = error instanceof Error ? error.name : '';
  if (name === 'TimeoutError') return new HermesError('timeout', 'The time ran out.', { cause: error });
  if (name === 'AbortError') return new HermesError('cancelled', 'Cancelled.', { cause: error });
  return new HermesError('internal', messageOf(error), { cause: error });
}
