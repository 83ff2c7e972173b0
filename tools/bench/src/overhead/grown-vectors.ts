import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { modelCacheDir } from '@hermes/config';
import { DEFAULT_MODEL, embedSkills, normalize, SqliteVectorStore, type Embedder } from '@hermes/embeddings';
import type { RoutableSkill } from '@hermes/router';
import { Tokenizer } from '@huggingface/tokenizers';
import type * as Onnx from 'onnxruntime-web';
import { installApart } from '../install-apart.js';

const MOST_TOKENS = 128;
const AT_ONCE = 5000;

/** The package's own declarations do not resolve under Node's module rules. */
type Tokenizing = new (tokenizer: object, config: object) => { encode(text: string): { ids: number[] } };

/**
 * A store with the default model's vector of every skill, kept between runs. The model must have been downloaded.
 * It runs on the native ONNX runtime here, as the product's portable one would need most of an hour.
 */
export async function vectorsOfAll(skills: RoutableSkill[]): Promise<SqliteVectorStore> {
  const cacheDir = modelCacheDir(process.env);
  const store = new SqliteVectorStore(join(cacheDir, '../bench', 'large-catalog-vectors.db'));
  let model: ReturnType<typeof nativeModel> | undefined;
  const embedder: Embedder = {
    model: DEFAULT_MODEL,
    async embed(texts) {
      const embed = await (model ??= nativeModel(join(cacheDir, DEFAULT_MODEL.replace('/', '--'))));
      const vectors: Float32Array[] = [];
      for (const text of texts) vectors.push(await embed(text));
      return vectors;
    },
    close: async () => {},
  };
  for (let at = 0; at < skills.length; at += AT_ONCE) {
    const some = skills.slice(at, at + AT_ONCE);
    if (await embedSkills(some, { embedder, store }))
      console.error(`Embedded ${at + some.length} of ${skills.length} skills, for this run and later ones`);
  }
  return store;
}

async function nativeModel(folder: string): Promise<(text: string) => Promise<Float32Array>> {
  process.env.ORT_DISABLE_TELEMETRY = '1';
  const home = await installApart('onnx', { 'onnxruntime-node': '1.30.0' });
  const onnx = createRequire(join(home, 'package.json'))('onnxruntime-node') as typeof Onnx;
  const json = (file: string): object => JSON.parse(readFileSync(join(folder, file), 'utf8')) as object;
  const tokenizer = new (Tokenizer as Tokenizing)(json('tokenizer.json'), json('tokenizer_config.json'));
  const session = await onnx.InferenceSession.create(join(folder, 'onnx/model_quantized.onnx'), {
    intraOpNumThreads: 1,
  });
  return async (text) => {
    const { ids } = tokenizer.encode(text);
    ids.splice(MOST_TOKENS - 1, ids.length - MOST_TOKENS);
    const tensor = (values: number[]): Onnx.Tensor =>
      new onnx.Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length]);
    const { last_hidden_state: output } = await session.run({
      input_ids: tensor(ids),
      attention_mask: tensor(ids.map(() => 1)),
      token_type_ids: tensor(ids.map(() => 0)),
    });
    const states = output!.data as Float32Array;
    const sum = new Float32Array(states.length / ids.length);
    for (let at = 0; at < states.length; at++) sum[at % sum.length]! += states[at]!;
    return normalize(sum);
  };
}
