import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import type { Caller } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';

/** What routes work with. Services are reached through `platform.peers`. */
export interface Door {
  platform: Platform;
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Set before any route runs, but for the probes. */
    caller: Caller;
  }
}

/** The request's caller, and a signal that aborts if the client goes away. */
export function callOf(reply: FastifyReply): Call {
  const controller = new AbortController();
  const hangUp = (): void => void (reply.raw.writableEnded || controller.abort());
  if (reply.raw.destroyed) hangUp();
  reply.raw.once('close', hangUp);
  return { caller: reply.request.caller, signal: controller.signal };
}

export function checked<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const causes = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`);
  throw new HermesError('invalid_request', causes.join('; '));
}

/** Node reads a header's bytes as Latin-1. Most clients send UTF-8, which is also how a path is read. */
export function sessionIdOf({ headers }: FastifyRequest): string {
  const id = String(headers['x-session-id'] ?? '');
  const asUtf8 = Buffer.from(id, 'latin1').toString();
  return asUtf8.includes('\ufffd') ? id : asUtf8;
}

/** OpenAI's error body, which every route uses. */
export function errorBody({ code, message, httpStatus, details }: HermesError): object {
  return {
    error: { code, message, type: httpStatus < 500 ? 'invalid_request_error' : 'server_error', details },
  };
}
