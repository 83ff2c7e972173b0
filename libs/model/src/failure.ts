import { HermesError, messageOf } from '@hermes/errors';
import { CONTEXT_TOO_LONG } from './compatibility.js';

const LONGEST_PAUSE_MS = 600_000;
const ADVICE: Record<number, string> = {
  404: ' Check the model name, and that the URL ends as the server expects, usually in /v1.',
};

interface Server {
  baseUrl: string;
  apiKey: string | undefined;
  keyVariable: string;
}

/** A call that one endpoint failed, and what may be done about it. */
export class EndpointFailure extends HermesError {
  readonly status: number | undefined;
  /** What may help: the same call later, only another endpoint, or nothing. */
  readonly remedy: 'retry' | 'failover' | 'none';
  /** From Retry-After. */
  readonly pauseMs: number | undefined;

  /** `answered` says that the server had accepted the call. */
  constructor(error: unknown, { baseUrl, apiKey, keyVariable }: Server, answered: boolean) {
    const { status, headers, code } = error as { status?: number; headers?: Headers; code?: unknown };
    let root = error;
    while (root instanceof Error && root.cause instanceof Error) root = root.cause;
    const told = messageOf(root) || messageOf(error);
    const cause = (apiKey && apiKey.length > 8 ? told.replaceAll(apiKey, '[key]') : told).slice(0, 500);
    const tooLong = status === 413 || (status !== 429 && CONTEXT_TOO_LONG.test(`${String(code)} ${cause}`));
    const advice = tooLong
      ? " Set model.context_window to the model's own."
      : status === 401
        ? ` Check ${keyVariable}.`
        : (ADVICE[status ?? 0] ?? '');
    const { origin, pathname } = new URL(baseUrl);
    super('model_failed', `The model at ${origin}${pathname} failed: ${cause.replace(/\.$/, '')}.${advice}`, {
      details: {
        ...(status && { provider_status: String(status) }),
        ...(tooLong && { reason: 'context_too_long' }),
      },
    });
    this.status = status;
    if (tooLong || status === 400 || status === 422) this.remedy = 'none';
    else if (answered || code === 'insufficient_quota') this.remedy = 'failover';
    else this.remedy = !status || status >= 500 || [408, 409, 429].includes(status) ? 'retry' : 'failover';
    this.pauseMs = this.remedy === 'retry' && headers ? pauseOf(headers) : undefined;
  }
}

/** Whether the provider refused a prompt as longer than its model can hold. */
export function isContextTooLong(error: unknown): boolean {
  return error instanceof HermesError && error.details?.reason === 'context_too_long';
}

function pauseOf(headers: Headers): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const ms =
    Number(headers.get('retry-after-ms')) ||
    Number(after) * 1000 ||
    (/[a-z]/i.test(after) && Date.parse(after) - Date.now());
  return ms && ms > 0 ? Math.min(ms, LONGEST_PAUSE_MS) : undefined;
}
