import {
  closeSync,
  existsSync,
  opendirSync,
  openSync,
  readSync,
  realpathSync,
  statSync,
  type Dirent,
} from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '@hermes/errors';
import type { Warning } from '@hermes/proto';
import { decodeText, isLitter, isManifestName, warning } from '@hermes/skill-format';
import { sorted, type Steps } from './steps.js';

interface Tree {
  /** Every skill folder, nested ones too, in a stable order. */
  skills: string[];
  /** Files outside any skill that begin as a catalog does. */
  catalogs: string[];
  /** Every folder that was looked in: a change to the tree shows in one of them. */
  visited: string[];
  problems: Warning[];
}

const SNIFFED_BYTES = 4096;

/** Links to folders are followed, as skills are often installed by linking. */
export function* walkTree(root: string): Steps<Tree> {
  const tree: Tree = { skills: [], catalogs: [], visited: [], problems: [] };
  const seen = new Set<string>();

  /** `known` is the real path of one that is known to be a folder. */
  function* visit(folder: string, inSkill: boolean, known?: string): Steps<void> {
    try {
      const real = known ?? realpathSync.native(folder);
      if (seen.has(real) || !(known ?? statSync(real).isDirectory())) return;
      seen.add(real);
      const entries = yield* entriesOf(folder);
      const isSkill = entries.some((entry) => isManifestName(entry.name) && !entry.isDirectory());
      tree.visited.push(folder);
      if (isSkill) tree.skills.push(folder);
      for (const entry of entries) {
        if (entry.name === 'node_modules' || (isSkill && entry.isFile())) continue;
        const path = join(folder, entry.name);
        if (entry.isDirectory()) yield* visit(path, inSkill || isSkill, join(real, entry.name));
        else if (!inSkill && !isSkill && looksLikeCatalog(path)) tree.catalogs.push(path);
        // A dead link in a skill is that skill's own warning.
        else if (!entry.isFile() && (!isSkill || existsSync(path))) yield* visit(path, inSkill || isSkill);
        yield;
      }
    } catch (error) {
      tree.problems.push(warning(folder, 1, `cannot be read: ${messageOf(error)}`));
    }
  }
  yield* visit(root, false);
  return tree;
}

/** Not `readdirSync`, which cannot be paused in a folder of 100,000. */
function* entriesOf(folder: string): Steps<Dirent[]> {
  const entries: Dirent[] = [];
  const listing = opendirSync(folder);
  try {
    for (let entry; (entry = listing.readSync());) {
      if (!isLitter(entry.name) && entries.push(entry) % 64 === 0) yield;
    }
  } finally {
    listing.closeSync();
  }
  return yield* sorted(entries, ({ name }) => name);
}

function looksLikeCatalog(path: string): boolean {
  if (!/\.(jsonl|ndjson)$/i.test(path)) return false;
  let fd: number | undefined;
  try {
    if (!statSync(path).isFile()) return false;
    const head = Buffer.alloc(SNIFFED_BYTES);
    fd = openSync(path, 'r');
    const { text } = decodeText(head.subarray(0, readSync(fd, head)));
    return /"name"\s*:/.test(text) && /"(description|parameters|inputSchema|run)"\s*:/.test(text);
  } catch {
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
