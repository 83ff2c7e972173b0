import type { Caller } from '@hermes/proto';
import type { Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';

export async function startMemory(_parts: Parts): Promise<Served[]> {
  return [];
}

export async function onSessionIdle(
  _parts: Parts,
  _caller: Caller,
  _sessionId: string,
  _signal?: AbortSignal,
): Promise<void> {}
