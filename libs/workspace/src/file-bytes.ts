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
    const [key, aside] = [keyOf(team, file.hash), asideKeyOf(team, file.hash)];
    // The third look is for bytes that were being restored.
    const stored =
      (await this.store.get(key)) ?? (await this.store.get(aside)) ?? (await this.store.get(key));
    if (!stored || hashOf(stored.bytes) !== file.hash) {
      throw new HermesError(
        'corrupt',
        `The store no longer holds the content of ${file.path}. Attach it again.`,
      );
    }
    return stored.bytes;
  }

  /** The first step of removing bytes. They can still be read, and a later `put` is out of `discard`'s reach. */
  setAside(team: string, hash: string): Promise<void> {
    return this.move(keyOf(team, hash), asideKeyOf(team, hash));
  }

  restore(team: string, hash: string): Promise<void> {
    return this.move(asideKeyOf(team, hash), keyOf(team, hash));
  }

  discard(team: string, hash: string): Promise<void> {
    return this.store.delete(asideKeyOf(team, hash));
  }

  private async move(from: string, to: string): Promise<void> {
    const stored = await this.store.get(from);
    if (!stored) return;
    await this.store.put(to, stored.bytes);
    await this.store.delete(from);
  }
}

function keyOf(team: string, hash: string): string {
  return `teams/${team}/workspace/${hash}`;
}

function asideKeyOf(team: string, hash: string): string {
  return keyOf(team, `aside/${hash}`);
}
