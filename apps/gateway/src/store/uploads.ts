/** Payloads that are too large for a message wait in the store, so their pieces may reach any gateway. */
import { HermesError } from '@hermes/errors';
import type { Caller, Payload, UploadPieceRequest } from '@hermes/proto';
import { areaOf, type SkillStore } from '@hermes/skill-store';

/** The largest skill, with room for its paths and hashes. */
const MAX_BYTES = 520 * 2 ** 20;
const MAX_PIECES = 1000;
const DAY_MS = 24 * 3600 * 1000;

/** The key ends in the day, as a listing gives no times. */
export async function savePiece(store: SkillStore, caller: Caller, piece: UploadPieceRequest): Promise<void> {
  const folder = folderOf(caller, piece.uploadId);
  if (piece.index >= MAX_PIECES)
    throw new HermesError('too_large', `An upload has at most ${MAX_PIECES} pieces.`);
  const today = Math.floor(Date.now() / DAY_MS);
  if (piece.index === 0) await removeAbandoned(store, caller, today);
  await store.objects.put(`${folder}${piece.index}.${today}`, piece.content);
}

export async function takePayload(store: SkillStore, caller: Caller, payload?: Payload): Promise<Uint8Array> {
  if (!payload?.uploadId) return payload?.content ?? new Uint8Array();
  const folder = folderOf(caller, payload.uploadId);
  const keys = new Map<number, string>();
  let bytes = 0;
  await store.objects.refresh?.();
  for await (const { key, size } of store.objects.list(folder)) {
    keys.set(parseInt(key.slice(folder.length)), key);
    bytes += size;
  }
  try {
    if (bytes > MAX_BYTES) throw new HermesError('too_large', 'The upload is larger than any skill may be.');
    const pieces: Uint8Array[] = [];
    for (let index = 0; index < Math.max(keys.size, 1); index++) {
      const key = keys.get(index);
      const piece = key && (await store.objects.get(key));
      if (!piece) throw new HermesError('invalid_request', `Piece ${index} of the upload is missing.`);
      pieces.push(piece.bytes);
    }
    return Buffer.concat(pieces);
  } finally {
    await Promise.allSettled([...keys.values()].map((key) => store.objects.delete(key)));
  }
}

async function removeAbandoned(store: SkillStore, caller: Caller, today: number): Promise<void> {
  for await (const { key } of store.objects.list(areaOf(caller.team, 'uploads'))) {
    if (Number(key.split('.').at(-1)) < today - 1) await store.objects.delete(key);
  }
}

function folderOf(caller: Caller, uploadId: string): string {
  if (!/^[0-9a-f-]{36}$/.test(uploadId))
    throw new HermesError('invalid_request', "An upload's id is a UUID.");
  return `${areaOf(caller.team, 'uploads')}${uploadId}/`;
}
