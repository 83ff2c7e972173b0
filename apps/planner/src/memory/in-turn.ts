import type { Caller, Ending } from '@hermes/proto';
import type { ActiveTurn, Events } from '../active-turn.js';
import type { Parts } from '../parts.js';

// eslint-disable-next-line require-yield
export async function* answerFromMemory(_active: ActiveTurn): Events<Ending | undefined> {
  return undefined;
}

export async function fillFromMemory(
  _parts: Parts,
  _caller: Caller,
  _parameter: { name: string; description?: string },
): Promise<string | undefined> {
  return undefined;
}
