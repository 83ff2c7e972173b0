import { hash } from 'node:crypto';
import { fromBinary } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { PastTurnSchema, SessionSchema, type PastTurn, type Session } from '@hermes/proto';
import type { Owner } from './session-store.js';

export const FORMAT_VERSION = 1;

/** A session as it is stored. */
export interface SavedSession {
  /** From its owner and id. */
  key: string;
  /** Tells it from an earlier session of that id, since deleted. */
  uid: string;
  /** In milliseconds, and greater at each save, so that it also says which copy is newer. */
  savedAt: number;
  state: Uint8Array;
}

/** A state, and the encoded turns that come last in it. */
export interface Change extends SavedSession {
  turns: Uint8Array[];
}

const digest = (...parts: string[]): string => hash('sha256', JSON.stringify(parts)).slice(0, 32);

/** Begins the key of each of a user's sessions. */
export function ownerKey({ team, user }: Owner): string {
  return digest(team, user);
}

/** Of one length and alphabet, whatever the user wrote. */
export function keyOf(owner: Owner, name: string): string {
  return ownerKey(owner) + digest(name);
}

export const decodeState = (bytes: Uint8Array): Session => known(fromBinary(SessionSchema, bytes));
export const decodeTurn = (bytes: Uint8Array): PastTurn => known(fromBinary(PastTurnSchema, bytes));

function known<Record extends { formatVersion: number }>(record: Record): Record {
  if (record.formatVersion === FORMAT_VERSION) return record;
  throw new HermesError('corrupt', 'This session was written by a newer release. Upgrade hsr to open it.');
}

/** The hash of every WorkspaceFile in a record, at any depth, so that no new field can be overlooked. */
export function fileHashesIn(value: unknown, found = new Set<string>()): Set<string> {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return found;
  const file = value as { $typeName?: string; hash?: string };
  if (file.$typeName === 'hermes.v1.WorkspaceFile' && file.hash) found.add(file.hash);
  else for (const inner of Object.values(value)) if (typeof inner === 'object') fileHashesIn(inner, found);
  return found;
}
