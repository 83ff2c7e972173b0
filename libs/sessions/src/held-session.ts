import { randomUUID } from 'node:crypto';
import { create, toBinary } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { PastTurnSchema, SessionSchema, type Caller, type PastTurn } from '@hermes/proto';
import type { Histories } from './history.js';
import type { Live } from './live/live.js';
import type { Lock } from './live/locks.js';
import { decodeState, encodeState, fileHashesIn, FORMAT_VERSION, keyOf } from './records.js';
import type { OpenSession } from './session-store.js';

/** Loads a session whose lock has been taken, or begins it. */
export async function holdSession(
  { live, histories, lock }: { live: Live; histories: Histories; lock: Lock },
  caller: Caller,
  id: string,
): Promise<OpenSession> {
  const key = keyOf(caller, id);
  const found = await live.load(key, lock.token);
  const saved = found ?? { key, uid: randomUUID(), savedAt: 0, state: new Uint8Array() };
  const state = found
    ? decodeState(found.state)
    : create(SessionSchema, { formatVersion: FORMAT_VERSION, caller });
  state.id = id;
  /** The turns from number `savedTurns` on. After a save that failed, the next one carries them. */
  const unsaved: { past: PastTurn; bytes: Uint8Array }[] = [];
  let savedTurns = state.turnCount;
  let hashesBefore = fileHashesIn(state);
  /** Undefined until this holder has saved. */
  let fingerprintBefore: string | undefined;
  let lastSave: Promise<unknown> = Promise.resolve();

  return {
    state,
    async history() {
      await lastSave;
      return histories.inContext(saved, state.firstTurnInContext, savedTurns);
    },
    save(finished = []) {
      for (const past of finished) {
        unsaved.push({ past, bytes: toBinary(PastTurnSchema, { ...past, formatVersion: FORMAT_VERSION }) });
      }
      state.turnCount += finished.length;
      saved.savedAt = Math.max(saved.savedAt + 1, Date.now());
      const { savedAt } = saved;
      const { turnCount, firstTurnInContext, fingerprint, turn } = state;
      const head = { id, caller: state.caller, turnCount, firstTurnInContext, fingerprint, turn };
      const [encoded, hashes] = [encodeState(state), fileHashesIn(state)];
      const saving = lastSave.then(async () => {
        const turns = unsaved.slice(0, turnCount - savedTurns);
        const change = {
          key,
          uid: saved.uid,
          savedAt,
          state: encoded,
          turns: turns.map(({ bytes }) => bytes),
        };
        const stateOnly =
          turns.length === 0 &&
          fingerprint === fingerprintBefore &&
          [...hashes].every((hash) => hashesBefore.has(hash));
        const known = { head, turns: turns.map(({ past }) => past), hashes, hashesBefore, stateOnly };
        if (!(await live.write(lock.token, change, known)))
          throw new HermesError('conflict', 'Another process has taken over this session.');
        [hashesBefore, fingerprintBefore] = [hashes, fingerprint];
        savedTurns += unsaved.splice(0, turns.length).length;
      });
      lastSave = saving.catch(() => {});
      return saving;
    },
    release: () => lastSave.then(() => lock.release()),
  };
}
