import type { Memory } from '@hermes/proto';

/** A memory as HTTP and `--json` give it. */
export function memoryAsJson(memory: Memory): object {
  const { id, kind, subject, topic, value, source, sessionId, at, forgottenAt, reason, confidence } = memory;
  return {
    ...{ id, kind, subject, topic, value, source },
    session_id: sessionId || null,
    created_at: new Date(at).toISOString(),
    forgotten_at: forgottenAt ? new Date(forgottenAt).toISOString() : null,
    reason: reason || null,
    confidence,
  };
}
