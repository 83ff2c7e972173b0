import { pino, type DestinationStream, type Logger } from 'pino';
import { currentTrace } from './trace-context.js';

export type { Logger };

export const silentLogger: Logger = pino({ enabled: false });

export interface LoggerOptions {
  level: string;
  /** A file to write instead of standard error. It is rotated at `rotation`, such as "50MB". */
  path?: string;
  rotation: string;
  /** Print only the messages of warnings and errors, for a person at a terminal. */
  plain?: boolean;
  /** Removes secrets from a line of JSON. */
  redact?: (line: string) => string;
}

const KEPT_FILES = 10;

export async function createLogger({ level, path, rotation, plain, redact }: LoggerOptions): Promise<Logger> {
  const options = {
    level,
    mixin: () => ({ trace_id: currentTrace()?.traceId }),
    hooks: redact ? { streamWrite: redact } : {},
  };
  if (path) {
    const { default: roll } = await import('pino-roll');
    // Those of earlier runs count too.
    const limit = { count: KEPT_FILES, removeOtherLogFiles: true };
    const size = rotation.replace(/\s|b$/gi, '').toLowerCase();
    return pino(
      options,
      await roll({ file: path, size, mkdir: true, sync: true, limit }),
    );
  }
  if (!plain || level === 'debug' || level === 'trace')
    return pino(options, pino.destination({ fd: 2, sync: true }));
  return pino({ ...options, level: level === 'info' ? 'warn' : level }, plainLines);
}

const plainLines: DestinationStream = {
  write(line) {
    const { msg, err } = JSON.parse(line) as { msg: string; err?: { message?: string } };
    process.stderr.write(`hsr: ${msg}${err?.message && err.message !== msg ? `: ${err.message}` : ''}\n`);
  },
};
