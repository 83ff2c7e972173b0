import { createHash, timingSafeEqual } from 'node:crypto';
import type { Metadata } from '@grpc/grpc-js';
import { HermesError } from '@hermes/errors';
import type { Caller } from '@hermes/proto';
import { callerIn } from './wire.js';

const MIN_CHARS = 16;

export function tokenIn(env: NodeJS.ProcessEnv, variable: string): string {
  const token = env[variable]?.trim() ?? '';
  if (token.length >= MIN_CHARS && /^[!-~]+$/.test(token)) return token;
  throw new HermesError(
    'invalid_config',
    `Set ${variable} to a secret of at least ${MIN_CHARS} ASCII characters, such as the output of "openssl rand -hex 32".`,
  );
}

/** Whoever holds the token is one of our apps, and is believed as to the caller. */
export function demandToken(token: string): (metadata: Metadata) => Caller {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  const wanted = digest(`Bearer ${token}`);
  return (metadata) => {
    if (timingSafeEqual(digest(String(metadata.get('authorization')[0])), wanted)) return callerIn(metadata);
    throw new HermesError('unauthenticated', 'The service token is missing or wrong (cluster.token_env).');
  };
}
