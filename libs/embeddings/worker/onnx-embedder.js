// Answers each text with its vector. Any failure ends the thread, and reaches the parent as an error.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { parentPort, workerData } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import * as ort from 'onnxruntime-web';

const MOST_TOKENS = 128;

const { folder, graph } = /** @type {{ folder: string, graph: string }} */ (workerData);

/** @param {string} path */
function readJson(path) {
  return existsSync(join(folder, path)) ? JSON.parse(readFileSync(join(folder, path), 'utf8')) : {};
}

// By default V8 optimizes the runtime's huge set-up functions too, which costs seconds and 180 MB that the process
// never gives back. The flag is process-wide, but only makes WebAssembly run longer before it is optimized.
setFlagsFromString('--wasm-tiering-budget=300000000');
ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'error';
const tokenizer = new Tokenizer(readJson('tokenizer.json'), readJson('tokenizer_config.json'));
const session = await ort.InferenceSession.create(readFileSync(graph));
const usesFirstToken = readJson('1_Pooling/config.json').pooling_mode_cls_token === true;
// An English vocabulary has no word for "translate" in Chinese, and makes noise of other scripts.
const readsOnlyLatin = /\[unk\]|<unk>/i.test(tokenizer.tokenize('翻译').join());

/** @param {string} text */
function isReadable(text) {
  if (text.trim() === '') return false;
  if (!readsOnlyLatin) return true;
  const latinWords = text.match(/\p{sc=Latin}+/gu)?.length ?? 0;
  const otherLetters = text.match(/(?!\p{sc=Latin})\p{L}/gu)?.length ?? 0;
  return otherLetters <= latinWords;
}

/** @param {string} text */
async function embed(text) {
  const readable = isReadable(text);
  // Any text will do for learning the length of the zero vector.
  const { ids } = tokenizer.encode(readable ? text : 'a');
  // The last token closes the text, so it stays.
  ids.splice(MOST_TOKENS - 1, ids.length - MOST_TOKENS);
  /** @type {Record<string, ort.Tensor>} */
  const inputs = {};
  for (const name of session.inputNames) {
    const values = name === 'input_ids' ? ids : ids.map(() => (name === 'attention_mask' ? 1 : 0));
    inputs[name] = new ort.Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length]);
  }
  const outputs = await session.run(inputs);
  const output = outputs.sentence_embedding ?? outputs.last_hidden_state ?? Object.values(outputs)[0];
  if (!output) throw new Error('The graph has no output.');
  const states = /** @type {Float32Array} */ (output.data);
  const vector = new Float32Array(output.dims.at(-1) ?? 0);
  if (!readable) return vector;
  states.subarray(0, usesFirstToken ? vector.length : states.length).forEach((value, at) => {
    vector[at % vector.length] = (vector[at % vector.length] ?? 0) + value;
  });
  return vector;
}

parentPort?.on('message', async (text) => parentPort?.postMessage(await embed(text)));
