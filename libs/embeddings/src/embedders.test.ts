import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { scratchFolder } from '@hermes/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { embedSkills, EndpointEmbedder, LocalEmbedder, SqliteVectorStore } from './index.js';

const QUERY = { kind: 'query' } as const;

/** A protobuf message from field numbers and values. */
function message(...fields: [number, number | string | Uint8Array][]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [field, value] of fields) {
    if (typeof value === 'number') writer.tag(field, WireType.Varint).int32(value);
    else writer.tag(field, WireType.LengthDelimited).bytes(Buffer.from(value));
  }
  return writer.finish();
}

/** A real ONNX model that looks each token up in a table: "cat" is one axis, "dog" the other. */
function tinyModel(): Record<string, string | Uint8Array> {
  const table = new Uint8Array(Float32Array.of(0, 0, 1, 0, 0, 1).buffer);
  const tensor = (name: string, type: number) => message([1, name], [2, message([1, message([1, type])])]);
  const graph = message(
    [1, message([1, 'table'], [1, 'input_ids'], [2, 'last_hidden_state'], [4, 'Gather'])],
    [2, 'tiny'],
    [5, message([1, 3], [1, 2], [2, 1], [8, 'table'], [9, table])],
    [11, tensor('input_ids', 7)],
    [12, tensor('last_hidden_state', 1)],
  );
  return {
    'onnx/model.onnx': message([1, 8], [7, graph], [8, message([2, 13])]),
    'tokenizer.json': JSON.stringify({
      added_tokens: [],
      normalizer: null,
      pre_tokenizer: { type: 'BertPreTokenizer' },
      post_processor: null,
      decoder: null,
      model: {
        type: 'WordPiece',
        unk_token: '[UNK]',
        continuing_subword_prefix: '##',
        vocab: { '[UNK]': 0, cat: 1, dog: 2 },
      },
    }),
  };
}

async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function hubWithTinyModel(requests: string[] = []): Promise<string> {
  return serve(({ url = '' }, response) => {
    requests.push(url);
    const file = tinyModel()[url.replace('/acme/tiny/resolve/main/', '')];
    response.writeHead(file ? 200 : 404).end(file);
  });
}

function local(options: Partial<ConstructorParameters<typeof LocalEmbedder>[0]>): LocalEmbedder {
  const embedder = new LocalEmbedder({ model: 'acme/tiny', cacheDir: scratchFolder(), ...options });
  onTestFinished(() => embedder.close());
  return embedder;
}

describe('a local model', () => {
  it('averages the tokens of each text into a unit vector', async () => {
    const texts = ['cat', 'cat cat cat dog dog dog dog', 'dog '.repeat(5000), ''];
    const vectors = await local({ model: scratchFolder(tinyModel()) }).embed(texts, QUERY);
    expect(vectors).toEqual(
      [
        [1, 0],
        [0.6, 0.8],
        [0, 1],
        [0, 0],
      ].map((values) => Float32Array.from(values)),
    );
  });

  it('takes the first token alone when the model was trained so', async () => {
    const model = scratchFolder({
      ...tinyModel(),
      '1_Pooling/config.json': '{"pooling_mode_cls_token":true}',
    });
    expect(await local({ model }).embed(['dog cat cat'], QUERY)).toEqual([Float32Array.of(0, 1)]);
  });

  it('has no opinion on a script that it cannot read', async () => {
    const embedder = local({ model: scratchFolder(tinyModel()) });
    expect(await embedder.embed(['cat 请帮我查询天气'], QUERY)).toEqual([Float32Array.of(0, 0)]);
  });

  it('serves a request ahead of background work', async () => {
    const embedder = local({ model: scratchFolder(tinyModel()) });
    const indexing = embedder
      .embed(['cat', 'cat'], { kind: 'skill', background: true })
      .then(() => 'indexing');
    expect(await Promise.race([indexing, embedder.embed(['dog'], QUERY).then(() => 'request')])).toBe(
      'request',
    );
    await indexing;
  });

  it('is downloaded once, from HF_ENDPOINT', async () => {
    const requests: string[] = [];
    vi.stubEnv('HF_ENDPOINT', await hubWithTinyModel(requests));
    onTestFinished(() => void vi.unstubAllEnvs());
    const cacheDir = scratchFolder();
    await local({ cacheDir }).embed(['cat'], QUERY);
    expect(requests.splice(0)).toContain('/acme/tiny/resolve/main/onnx/model.onnx');
    expect(await local({ cacheDir }).embed(['cat'], QUERY)).toEqual([Float32Array.of(1, 0)]);
    expect(requests).toEqual([]);
  });

  it('lets two downloads share a cache', async () => {
    const source = { cacheDir: scratchFolder(), hubUrl: await hubWithTinyModel() };
    await Promise.all([local(source).embed(['cat'], QUERY), local(source).embed(['dog'], QUERY)]);
    expect(readdirSync(source.cacheDir)).toEqual(['acme--tiny']);
  });

  it('keeps nothing of a download that was cut short, and names the model', async () => {
    const cacheDir = scratchFolder();
    const hubUrl = await serve((_, response) => {
      response.writeHead(200, { 'content-length': 100 }).write('{', () => response.destroy());
    });
    await expect(local({ cacheDir, hubUrl }).embed(['cat'], QUERY)).rejects.toThrow(
      'Could not download acme/tiny',
    );
    expect(readdirSync(cacheDir)).toEqual([]);
  });

  it('stops a download when closed', async () => {
    const cacheDir = scratchFolder();
    const hubUrl = await serve((_, response) => response.write('{', () => void embedder.close()));
    const embedder = local({ cacheDir, hubUrl });
    await expect(embedder.embed(['cat'], QUERY)).rejects.toMatchObject({ code: 'cancelled' });
    expect(readdirSync(cacheDir)).toEqual([]);
  });

  it('reports a folder that holds no model, and a graph that is broken', async () => {
    await expect(local({ model: scratchFolder() }).embed(['cat'], QUERY)).rejects.toThrow(
      'needs tokenizer.json',
    );
    const model = scratchFolder({ ...tinyModel(), 'onnx/model.onnx': 'not a graph' });
    await expect(local({ model }).embed(['cat'], QUERY)).rejects.toMatchObject({ code: 'unavailable' });
  });

  it('lets a process end without being closed', async () => {
    const folder = scratchFolder({
      ...tinyModel(),
      'main.mts': `import { LocalEmbedder } from ${JSON.stringify(join(import.meta.dirname, 'local-embedder.ts'))};
        const embedder = new LocalEmbedder({ model: import.meta.dirname, cacheDir: '' });
        for (const text of ['cat', 'dog']) console.log((await embedder.embed([text], { kind: 'query' })).join());`,
    });
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--import', 'tsx', join(folder, 'main.mts')],
      { timeout: 50_000 },
    );
    expect(stdout).toBe('1,0\n0,1\n');
  });
});

describe('an embeddings endpoint', () => {
  /** Answers in reverse order, with a vector that tells each text's length. */
  async function endpoint(inputs: string[] = []): Promise<EndpointEmbedder> {
    const baseUrl = await serve(async (request, response) => {
      const { input } = (await json(request)) as { input: string[] };
      inputs.push(...input);
      const data = input.map((text, index) => ({ index, embedding: [text.length, 4] })).reverse();
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ data }));
    });
    return new EndpointEmbedder({ baseUrl, model: 'm' });
  }

  it('gives unit vectors in the order of the texts, however many', async () => {
    const vectors = await (await endpoint()).embed([...Array(70).fill('a'), 'abc'], QUERY);
    expect(vectors).toHaveLength(71);
    expect(vectors[70]).toEqual(Float32Array.of(0.6, 0.8));
  });

  it('refuses an answer with too few vectors', async () => {
    const baseUrl = await serve((_, response) =>
      response.setHeader('content-type', 'application/json').end('{"data":[]}'),
    );
    await expect(new EndpointEmbedder({ baseUrl, model: 'm' }).embed(['a'], QUERY)).rejects.toThrow(
      'one vector',
    );
  });

  it('is asked for each content hash once', async () => {
    const inputs: string[] = [];
    const vectors = {
      embedder: await endpoint(inputs),
      store: new SqliteVectorStore(join(scratchFolder(), 'v.db')),
    };
    onTestFinished(() => vectors.store.close());
    const skill = (name: string) => ({
      hash: name,
      name,
      description: 'Does it.',
      keywords: [],
      examples: [],
    });
    expect(await embedSkills([skill('sendMail'), skill('sendMail')], vectors)).toBe(1);
    expect(await embedSkills([skill('sendMail'), skill('read_mail')], vectors)).toBe(1);
    expect(inputs).toEqual(['send Mail: Does it.', 'read mail: Does it.']);
  });
});
