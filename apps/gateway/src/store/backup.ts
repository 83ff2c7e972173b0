import type { MessageInitShape } from '@bufbuild/protobuf';
import { timestampNow } from '@bufbuild/protobuf/wkt';
import type {
  Caller,
  ExportStoreResponseSchema,
  ImportedObject,
  ImportObjectsResponseSchema,
} from '@hermes/proto';
import { requireRole, type Call } from '@hermes/rpc';
import { ARCHIVE, exportStore, importObjects, PIECE_BYTES, type SkillStore } from '@hermes/skill-store';
import { authorOf } from './access.js';
import { announce } from './announce.js';
import type { StoreServiceOptions } from './options.js';
import { takePayload } from './uploads.js';

export async function* exportPieces(
  store: SkillStore,
  { caller, signal }: Call,
): AsyncGenerator<MessageInitShape<typeof ExportStoreResponseSchema>> {
  requireRole(caller, 'admin', 'export the store');
  const header = { ...ARCHIVE, exported: { by: authorOf(caller), at: timestampNow() } };
  yield { entry: { item: { case: 'header', value: header } } };
  for await (const found of exportStore(store)) {
    signal.throwIfAborted();
    if ('problem' in found) {
      yield found;
      continue;
    }
    const { key, bytes } = found;
    for (let start = 0; start === 0 || start < bytes.length; start += PIECE_BYTES) {
      const end = start + PIECE_BYTES;
      const piece = { key, content: bytes.subarray(start, end), more: end < bytes.length };
      yield { entry: { item: { case: 'piece', value: piece } } };
    }
  }
}

export async function importBatch(
  { store, queue, audit }: StoreServiceOptions,
  batch: ImportedObject[],
  caller: Caller,
): Promise<MessageInitShape<typeof ImportObjectsResponseSchema>> {
  requireRole(caller, 'admin', 'import a store');
  const objects = [];
  for (const { key, payload } of batch)
    objects.push({ key, bytes: await takePayload(store, caller, payload) });
  await audit.record(caller, 'publish', 'import', {
    objects: objects.length,
    keys: batch.map(({ key }) => key).join(' '),
  });
  const { changed, unchanged, problems } = await importObjects(store, objects, authorOf(caller));
  const notices = await announce(queue, [...changed, ...unchanged]);
  return { skillsChanged: changed.length, skillsUnchanged: unchanged.length, problems, notices };
}
