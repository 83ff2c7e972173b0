import { HermesError } from '@hermes/errors';
import type { WorkspaceFile } from '@hermes/proto';
import { drainFolder, fillFolder, type FolderFile } from '@hermes/sandbox';
import { hashOf } from '@hermes/skill-format';
import {
  MAX_FILE_BYTES,
  MAX_FILES,
  MAX_WORKSPACE_BYTES,
  workspacePath,
  type FileBytes,
} from '@hermes/workspace';

/** What interpreters and package managers leave behind, which no user asked for. */
const LITTER = /(^|\/)(__pycache__|\.cache|\.npm)\//;

/** A conversation's files, lent to one call. */
export class CallWorkspace {
  changedFiles: WorkspaceFile[] = [];
  removedPaths: string[] = [];

  constructor(
    private readonly bytes: FileBytes,
    private readonly team: string,
    private readonly files: WorkspaceFile[],
  ) {}

  /** Whether a file at `path` would collide with the conversation's own. */
  occupies(path: string): boolean {
    return this.files.some(
      (file) => `${file.path}/`.startsWith(`${path}/`) || path.startsWith(`${file.path}/`),
    );
  }

  fill(folder: string, extras: FolderFile[] = []): Promise<void> {
    return fillFolder(folder, this.contents(extras));
  }

  /** Stores what the call changed, and empties the folder. Past a limit it throws, and nothing changes. */
  async collect(folder: string): Promise<void> {
    const unseen = new Map(this.files.map((file) => [file.path, file.hash]));
    const changed: WorkspaceFile[] = [];
    let [count, total] = [0, 0];
    await drainFolder(folder, async ({ path, size, read }) => {
      if (LITTER.test(path) && !unseen.has(path)) return;
      total += size;
      if (++count > MAX_FILES || size > MAX_FILE_BYTES || total > MAX_WORKSPACE_BYTES) throw overLimit(path);
      const content = await read();
      if (unseen.get(path) !== hashOf(content))
        changed.push(await this.bytes.put(this.team, workspacePath(path), content));
      unseen.delete(path);
    });
    this.changedFiles = changed;
    this.removedPaths = [...unseen.keys()];
  }

  private async *contents(extras: FolderFile[]): AsyncGenerator<FolderFile> {
    for (const file of this.files) {
      yield { path: workspacePath(file.path), content: await this.bytes.get(this.team, file) };
    }
    yield* extras;
  }
}

function overLimit(path: string): HermesError {
  const [file, all] = [MAX_FILE_BYTES, MAX_WORKSPACE_BYTES].map((bytes) => `${bytes / 2 ** 20} MiB`);
  return new HermesError(
    'too_large',
    `The call's files were not kept: at ${path} they passed a workspace's limits (${MAX_FILES} files, ${file} each, ${all} in all).`,
  );
}
