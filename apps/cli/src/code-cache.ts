import { isAscii } from 'node:buffer';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

const KEPT_FILES = 24;
const CHECKSUM_BYTES = 4;
const [HEAD, TAIL] = ['(function(module,exports,require,__filename){', '\n})'];

interface Loaded {
  exports: unknown;
  /** Whether the cache spared V8 the compiling. */
  cached: boolean;
  /** If it did not, keeps all that has been compiled by now for the next run. It never throws. */
  save: () => void;
}

/**
 * Runs a CommonJS file that has no `import()`, with V8's compiled code kept in `folder`.
 * Node's own compile cache does the same, but only from Node 22 on.
 */
export function requireCached(file: string, folder: string, name: string): Loaded {
  const source = readWrapped(file);
  const sourceSum = crc32(source);
  const path = join(folder, [name, process.version, process.arch, sourceSum.toString(16)].join('-'));
  const enabled = !process.env.NODE_DISABLE_COMPILE_CACHE;
  const cachedData = enabled ? read(path, sourceSum) : undefined;
  const script = new Script(source.toString(isAscii(source) ? 'latin1' : 'utf8'), {
    filename: file,
    cachedData,
  });
  const module = { exports: {} };
  const run = script.runInThisContext() as (...scope: unknown[]) => void;
  run(module, module.exports, createRequire(file), file);

  const cached = cachedData !== undefined && !script.cachedDataRejected;
  const save = (): void => {
    if (enabled && !cached) write(path, script, sourceSum);
  };
  return { exports: module.exports, cached, save };
}

/** Straight into its wrapper, as joining megabytes of text would copy them twice more. */
function readWrapped(file: string): Buffer {
  const fd = fs.openSync(file, 'r');
  try {
    const end = HEAD.length + fs.fstatSync(fd).size;
    const source = Buffer.alloc(end + TAIL.length);
    source.write(HEAD);
    for (let at = HEAD.length, read = 1; at < end && read > 0; at += read)
      read = fs.readSync(fd, source, at, end - at, null);
    source.write(TAIL, end);
    return source;
  } finally {
    fs.closeSync(fd);
  }
}

/** V8 runs these bytes unchecked, so they must be whole, and nobody else's work. */
function read(path: string, sourceSum: number): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, 'r');
    const { uid, mode } = fs.fstatSync(fd);
    if (process.geteuid && (uid !== process.geteuid() || (mode & 0o022) !== 0)) return undefined;
    const bytes = fs.readFileSync(fd);
    const code = bytes.subarray(0, -CHECKSUM_BYTES);
    return bytes.readUInt32LE(code.length) === crc32(code, sourceSum) ? code : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

function write(path: string, script: Script, sourceSum: number): void {
  const folder = dirname(path);
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32LE(crc32(code, sourceSum));
    const draft = `${path}.${process.pid}`;
    fs.writeFileSync(draft, Buffer.concat([code, checksum]), { flag: 'wx', mode: 0o600 });
    fs.renameSync(draft, path);

    const newestFirst = fs
      .readdirSync(folder)
      .map((name) => ({ file: join(folder, name), time: fs.statSync(join(folder, name)).mtimeMs }))
      .sort((a, b) => b.time - a.time);
    for (const { file } of newestFirst.slice(KEPT_FILES)) fs.rmSync(file);
  } catch {
    // With a home that is read-only or full, each start compiles for itself.
  }
}
