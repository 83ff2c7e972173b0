import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { createWriteStream, existsSync, mkdirSync, openSync, renameSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { freePort } from '@hermes/services';

const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';

const HERE = resolve(import.meta.dirname, '..');
const CACHE = resolve(HERE, '../../.cache/real-model');
const CONTEXT_WINDOW = 8192;
const START_TRIES = 600;

export interface RealModel {
  /** What attaches `hsr` to it. */
  env: Record<string, string>;
  name: string;
  stop(): void;
}

/** The endpoint in the environment, or else a model from the hub on llama.cpp's server. */
export async function realModel(repository = DEFAULT_MODEL): Promise<RealModel> {
  const given = Object.entries(process.env).filter(
    ([name, value]) => value && /^(HERMES_MODEL|OPENAI)_/.test(name),
  );
  const name = process.env.HERMES_MODEL_NAME ?? process.env.OPENAI_MODEL ?? process.env.OPENAI_MODEL_NAME;
  if (name) return { env: Object.fromEntries(given) as Record<string, string>, name, stop() {} };

  const [program, weights, port] = [llamaServer(), await ggufOf(repository), await freePort()];
  const log = join(CACHE, 'server.log');
  const args = ['--model', weights, '--ctx-size', String(CONTEXT_WINDOW), '--parallel', '1', '--seed', '1'];
  args.push(
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--jinja',
    '--chat-template-file',
    join(HERE, 'chat-template.jinja'),
  );
  const server = spawn(program, args, { stdio: ['ignore', 'ignore', openSync(log, 'w')] });
  const stop = (): void => void server.kill('SIGKILL');
  process.once('exit', stop);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

  const url = `http://127.0.0.1:${port}`;
  for (let tries = 0; !(await fetch(`${url}/health`).catch(() => undefined))?.ok; tries++) {
    if (server.exitCode !== null || tries === START_TRIES)
      throw new Error(`llama-server did not start; see ${log}`);
    await setTimeout(500);
  }
  const env = {
    HERMES_MODEL_BASE_URL: `${url}/v1`,
    HERMES_MODEL_NAME: repository,
    HERMES_MODEL_CONTEXT_WINDOW: String(CONTEXT_WINDOW),
    HERMES_MODEL_MAX_TOKENS: '256',
    HERMES_MODEL_TEMPERATURE: '0',
    // On a few cores, reading a prompt takes minutes.
    HERMES_MODEL_TIMEOUT_SECONDS: '900',
    HERMES_AGENT_TURN_TIMEOUT_SECONDS: '1800',
  };
  return { env, name: repository, stop };
}

function runs(program: string): boolean {
  return spawnSync(program, ['--version'], { stdio: 'ignore' }).status === 0;
}

function run(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: ['ignore', 2, 2] });
}

function llamaServer(): string {
  const prefix = join(CACHE, 'llama.cpp');
  const found = ['llama-server', join(prefix, 'bin/llama-server')].find(runs);
  if (found) return found;
  const conda = ['micromamba', 'mamba', 'conda'].find(runs);
  if (!conda)
    throw new Error('Set HERMES_MODEL_BASE_URL and HERMES_MODEL_NAME, or install llama.cpp or micromamba.');
  console.error('Installing llama.cpp from conda-forge…');
  run(
    conda,
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    'llama.cpp=*=cpu*',
  );
  return join(prefix, 'bin/llama-server');
}

async function ggufOf(repository: string): Promise<string> {
  const file = join(CACHE, `${basename(repository)}.gguf`);
  if (existsSync(file)) return file;
  const download = `${file}.download`;
  mkdirSync(download, { recursive: true });
  for (const name of ['config.json', 'tokenizer.json', 'model.safetensors']) {
    console.error(`Downloading ${repository}/${name}…`);
    const response = await fetch(
      `${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${repository}/resolve/main/${name}`,
    );
    if (!response.ok || !response.body)
      throw new Error(`The hub answered ${response.status} for ${repository}.`);
    await pipeline(response.body, createWriteStream(join(download, name)));
  }

  console.error('Converting it for llama.cpp…');
  const python = join(CACHE, 'venv/bin/python');
  run('python3', '-m', 'venv', join(CACHE, 'venv'));
  run(python, '-m', 'pip', 'install', '--quiet', '--requirement', join(HERE, 'requirements.txt'));
  run(python, join(HERE, 'to_gguf.py'), download, join(download, 'model.gguf'));
  renameSync(join(download, 'model.gguf'), file);
  rmSync(download, { recursive: true });
  return file;
}
