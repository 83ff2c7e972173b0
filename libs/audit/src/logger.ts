import type { Config } from '@hermes/config';
import { createLogger, type Logger } from '@hermes/telemetry';
import { redactorOf } from './redactor.js';

/** A process's logger, which writes no secret. `plain` is for a person at a terminal. */
export function redactingLogger(
  config: Config,
  env: NodeJS.ProcessEnv,
  { plain = false } = {},
): Promise<Logger> {
  return createLogger({ ...config.logging, plain, redact: redactorOf({ config, env }).json });
}
