import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { WorkspaceFileSchema, type WorkspaceFile } from '@hermes/proto';
import { untilAborted } from '@hermes/rpc';
import { drainFolder, fillFolder, type FolderFile } from '@hermes/sandbox';
import { hashOf } from '@hermes/skill-format';
import {
  isWorkspacePath,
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
  notices: string[] = [];
  private lent: string[] = [];

  constructor(
    private readonly bytes: FileBytes,
    private readonly team: string,
    private readonly files: WorkspaceFile[],
    /** The call's own: a store that hangs must not hold it past its time. */
    private readonly signal: AbortSignal,
  ) {}

  /** Whether a file at `path` would collide with the conversation's own. */
  occupies(path: string): boolean {
    return this.files.some(
      (file) => `${file.path}/`.startsWith(`${path}/`) || path.startsWith(`${file.path}/`),
    );
  }

  fill(folder: string, links: FolderFile[] = []): Promise<void> {
    this.lent = links.map(({ path }) => path);
    return fillFolder(folder, this.contents(links));
  }

  /** Stores what the call changed, and empties the folder. Past a limit it throws, and nothing changes. */
  async collect(folder: string): Promise<void> {
    const unseen = new Map(this.files.map((file) => [file.path, file.hash]));
    const changed: WorkspaceFile[] = [];
    const dropped: string[] = [];
    let [count, total] = [0, 0];
    await drainFolder(folder, async (found) => {
      const { path } = found;
      if (LITTER.test(path) && !unseen.has(path)) return;
      if (found.kind === 'other' || !isWorkspacePath(path.replace(/\/$/, ''))) {
        if (!this.lent.includes(path)) dropped.push(JSON.stringify(path));
        return;
      }
      const size = found.kind === 'file' ? found.size : 0;
      total += size;
      if (++count > MAX_FILES || size > MAX_FILE_BYTES || total > MAX_WORKSPACE_BYTES) throw overLimit(path);
      const content = found.kind === 'file' ? await found.read() : undefined;
      if (unseen.get(path) !== (content ? hashOf(content) : '')) {
        changed.push(
          content
            ? await untilAborted(this.bytes.put(this.team, path, content), this.signal)
            : create(WorkspaceFileSchema, { path }),
        );
      }
      unseen.delete(path);
    });
    this.changedFiles = changed;
    this.removedPaths = [...unseen.keys()];
    if (dropped.length > 0) {
      this.notices = [
        `Not kept, as a workspace holds only plain files with portable names: ${dropped.slice(0, 10).join(', ')}.`,
      ];
    }
  }

  private async *contents(links: FolderFile[]): AsyncGenerator<FolderFile> {
    for (const file of this.files) {
      const path = workspacePath(file.path.replace(/\/$/, ''));
      yield file.hash
        ? { path, content: await untilAborted(this.bytes.get(this.team, file), this.signal) }
        : { path, folder: true };
    }
    yield* links;
  }
}

function overLimit(path: string): HermesError {
  const [file, all] = [MAX_FILE_BYTES, MAX_WORKSPACE_BYTES].map((bytes) => `${bytes / 2 ** 20} MiB`);
  return new HermesError(
    'too_large',
    `The call's files were not kept: at ${path} they passed a workspace's limits (${MAX_FILES} files, ${file} each, ${all} in all).`,
  );
}
