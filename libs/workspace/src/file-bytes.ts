import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import type { ObjectStore } from '@hermes/object-store';
import { WorkspaceFileSchema, type WorkspaceFile } from '@hermes/proto';
import { hashOf } from '@hermes/skill-format';
import { MAX_FILE_BYTES } from './file-map.js';

/** The bytes of conversations' files, by team and hash. Only a session's own map leads to them. */
export class FileBytes {
  private readonly store: ObjectStore;

  constructor(store: ObjectStore) {
    this.store = store;
  }

  async put(team: string, path: string, content: Uint8Array): Promise<WorkspaceFile> {
    if (content.length > MAX_FILE_BYTES) {
      throw new HermesError(
        'too_large',
        `${path} is larger than a workspace file may be, ${MAX_FILE_BYTES / 2 ** 20} MiB.`,
      );
    }
    const hash = hashOf(content);
    await this.store.put(keyOf(team, hash), content);
    return create(WorkspaceFileSchema, { path, hash, size: content.length });
  }

  async get(team: string, file: WorkspaceFile): Promise<Uint8Array> {
    const stored = await this.store.get(keyOf(team, file.hash));
    if (!stored || hashOf(stored.bytes) !== file.hash) {
      throw new HermesError(
        'corrupt',
        `The store no longer holds the content of ${file.path}. Attach it again.`,
      );
    }
    return stored.bytes;
  }
}

function keyOf(team: string, hash: string): string {
  return `teams/${team}/workspace/${hash}`;
}
