import { join } from 'node:path';
import { Readable } from 'node:stream';
import { create } from '@bufbuild/protobuf';
import { ArchiveEntrySchema } from '@hermes/proto';
import { ARCHIVE } from '@hermes/skill-store';
import { scratchFolder } from '@hermes/testing';
import { expect, test } from 'vitest';
import { readArchive, writeArchive } from './archive.js';

test('nothing is read from an archive of a newer format', async () => {
  const file = join(scratchFolder(), 'backup');
  async function firstObjectAt(formatVersion: number) {
    const entries = [
      create(ArchiveEntrySchema, { item: { case: 'header', value: { ...ARCHIVE, formatVersion } } }),
      create(ArchiveEntrySchema, { item: { case: 'piece', value: { key: 'a' } } }),
    ];
    await writeArchive(file, Readable.from(entries));
    for await (const object of readArchive(file)) return object;
  }
  expect(await firstObjectAt(ARCHIVE.formatVersion)).toMatchObject({ key: 'a' });
  await expect(firstObjectAt(ARCHIVE.formatVersion + 1)).rejects.toThrow('newer release');
});
