import { randomUUID } from 'node:crypto';
import type { MessageInitShape } from '@bufbuild/protobuf';
import type { PayloadSchema } from '@hermes/proto';
import { PIECE_BYTES } from '@hermes/skill-store';
import type { Connection } from '../../connect.js';

const BATCH_ITEMS = 100;

/** Groups items so that each group fits in one request. An item that is too large for that goes alone. */
export async function* inBatches<Item extends { bytes: Uint8Array }>(
  items: Iterable<Item> | AsyncIterable<Item>,
): AsyncGenerator<Item[]> {
  let batch: Item[] = [];
  let size = 0;
  for await (const item of items) {
    if (batch.length === BATCH_ITEMS || (batch.length > 0 && size + item.bytes.length > PIECE_BYTES)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(item);
    size += item.bytes.length;
  }
  if (batch.length > 0) yield batch;
}

/** Sends the bytes ahead, in pieces, if they are too many for one request. */
export async function toPayload(
  { store, call }: Connection,
  bytes: Uint8Array,
): Promise<MessageInitShape<typeof PayloadSchema>> {
  if (bytes.length <= PIECE_BYTES) return { content: bytes };
  const uploadId = randomUUID();
  for (let index = 0; index * PIECE_BYTES < bytes.length; index++) {
    const content = bytes.subarray(index * PIECE_BYTES, (index + 1) * PIECE_BYTES);
    await store.uploadPiece({ uploadId, index, content }, call);
  }
  return { uploadId };
}
