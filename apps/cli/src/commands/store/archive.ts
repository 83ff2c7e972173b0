/** The file that holds a whole store. docs/store-format.md describes it. */
import { createReadStream, createWriteStream, existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { sizeDelimitedDecodeStream, sizeDelimitedEncode } from '@bufbuild/protobuf/wire';
import { HermesError, messageOf } from '@hermes/errors';
import { ArchiveEntrySchema, type ArchiveEntry } from '@hermes/proto';
import { ARCHIVE } from '@hermes/skill-store';

/** An earlier file of that name is replaced only by a whole archive. */
export async function writeArchive(file: string, entries: AsyncIterable<ArchiveEntry>): Promise<void> {
  async function* encoded(): AsyncGenerator<Uint8Array> {
    for await (const entry of entries) yield sizeDelimitedEncode(ArchiveEntrySchema, entry);
  }
  if (!existsSync(dirname(file)) || statSync(file, { throwIfNoEntry: false })?.isDirectory()) {
    throw new HermesError(
      'invalid_request',
      `Cannot export to ${file}: name a file in a folder that exists.`,
    );
  }
  const draft = `${file}.${process.pid}.partial`;
  try {
    await pipeline(encoded, createGzip(), createWriteStream(draft, { mode: 0o600, flush: true }));
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Yields whole objects. Throws where the file turns out to be damaged or cut short. */
export async function* readArchive(file: string): AsyncGenerator<{ key: string; bytes: Uint8Array }> {
  const bytes = createGunzip();
  // A failure anywhere in the pipeline is thrown by the loop below.
  pipeline(createReadStream(file), bytes).catch(() => {});
  const pieces: Uint8Array[] = [];
  let begun = false;
  try {
    for await (const { item } of sizeDelimitedDecodeStream(ArchiveEntrySchema, bytes)) {
      if (!begun) checkHeader(item);
      begun = true;
      if (item.case !== 'piece') continue;
      pieces.push(item.value.content);
      if (!item.value.more) yield { key: item.value.key, bytes: Buffer.concat(pieces.splice(0)) };
    }
    if (!begun || pieces.length > 0) throw new Error('it ends too soon');
  } catch (cause) {
    const message = `${file} is not a whole archive from hsr export: ${messageOf(cause)}`;
    throw new HermesError('invalid_request', message, { cause });
  }
}

function checkHeader(item: ArchiveEntry['item']): void {
  if (item.case !== 'header' || item.value.kind !== ARCHIVE.kind) throw new Error('it has no header');
  if (item.value.formatVersion > ARCHIVE.formatVersion)
    throw new Error('a newer release wrote it; upgrade hsr');
}
