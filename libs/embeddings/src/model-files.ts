import { randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { HermesError, messageOf } from '@hermes/errors';

const DEFAULT_HUB = 'https://huggingface.co';
const HUB_NAME = /^\w[\w.-]*\/\w[\w.-]*$/;
/** Where publishers put the graph, smallest first. */
const GRAPHS = ['onnx/model_quantized.onnx', 'onnx/model.onnx', 'model.onnx'];
const OPTIONAL = ['tokenizer_config.json', '1_Pooling/config.json'];
const LONGEST_SILENCE_MS = 15_000;
const ABANDONED_AFTER_MS = 3_600_000;

export interface ModelFiles {
  folder: string;
  graph: string;
}

export interface ModelSource {
  /** A folder, or `owner/name` on the model hub. */
  model: string;
  /** Where downloads are kept. Processes may share it. */
  cacheDir: string;
  /** By default `HF_ENDPOINT`, or else the public hub. */
  hubUrl?: string;
  /** Called once, if the model is not in the cache. */
  onDownload?: () => void;
}

/** Finds a model on disk, downloading it first if need be. A cached model needs no network. */
export async function modelFiles(source: ModelSource, signal: AbortSignal): Promise<ModelFiles> {
  const { model, cacheDir } = source;
  const isFolder = existsSync(model) || !HUB_NAME.test(model);
  const folder = isFolder ? model : join(cacheDir, model.replace('/', '--'));
  if (!isFolder && !filesIn(folder)) await download(source, folder, signal);
  const files = filesIn(folder);
  if (files) return files;
  throw new HermesError(
    'invalid_config',
    `${model} is not an ONNX embedding model: it needs tokenizer.json and one of ${GRAPHS.join(', ')}.`,
  );
}

function filesIn(folder: string): ModelFiles | undefined {
  const graph = GRAPHS.map((path) => join(folder, path)).find((path) => existsSync(path));
  return graph && existsSync(join(folder, 'tokenizer.json')) ? { folder, graph } : undefined;
}

/** The folder appears whole or not at all, so an interrupted download is never taken for a model. */
async function download(source: ModelSource, folder: string, signal: AbortSignal): Promise<void> {
  const hub = (source.hubUrl || process.env.HF_ENDPOINT || DEFAULT_HUB).replace(/\/+$/, '');
  const partial = join(source.cacheDir, `.partial-${randomUUID()}`);
  const get = (path: string) =>
    fetchFile(`${hub}/${source.model}/resolve/main/${path}`, join(partial, path), signal);
  source.onDownload?.();
  try {
    await mkdir(partial, { recursive: true });
    await removeAbandoned(source.cacheDir);
    if (!(await get('tokenizer.json'))) throw new Error('the hub has no such model');
    for (const path of OPTIONAL) await get(path);
    for (const path of GRAPHS) if (await get(path)) break;
    if (filesIn(partial)) await rename(partial, folder);
  } catch (error) {
    signal.throwIfAborted();
    // Another process may have finished the same download first.
    if (filesIn(folder)) return;
    const reason = messageOf((error as Error).cause ?? error) || messageOf(error);
    throw new HermesError('unavailable', `Could not download ${source.model} from ${hub}: ${reason}.`, {
      cause: error,
    });
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}

/** False if the hub has no such file. */
async function fetchFile(url: string, file: string, signal: AbortSignal): Promise<boolean> {
  const stalled = new AbortController();
  const silence = setTimeout(() => stalled.abort(new Error('it stopped answering')), LONGEST_SILENCE_MS);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, stalled.signal]) });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      if (response.status === 404) return false;
      throw new Error(`it answered ${response.status}`);
    }
    await mkdir(dirname(file), { recursive: true });
    await pipeline(
      response.body,
      async function* (chunks: AsyncIterable<Uint8Array>) {
        for await (const chunk of chunks) {
          silence.refresh();
          yield chunk;
        }
      },
      createWriteStream(file),
    );
    return true;
  } finally {
    clearTimeout(silence);
  }
}

/** Clears what killed processes left behind. */
async function removeAbandoned(cacheDir: string): Promise<void> {
  for (const name of await readdir(cacheDir)) {
    if (!name.startsWith('.partial-')) continue;
    const found = await stat(join(cacheDir, name)).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs > ABANDONED_AFTER_MS) {
      await rm(join(cacheDir, name), { recursive: true, force: true });
    }
  }
}
