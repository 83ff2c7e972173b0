import { execFile } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { installApart } from '../install-apart.js';

/** ai 7 needs Node 22. */
const NPM = { '@openai/agents': '0.20.0', ai: '6.0.343', '@ai-sdk/openai': '3.0.141', zod: '4.6.7' };
const PIP = 'openai==3.76.1';

const HOME = resolve(import.meta.dirname, '../../../../.cache/bench/proxy');
const PYTHON = join(HOME, 'venv/bin/python');

export const PEERS = {
  openai_agents: [process.execPath, 'agents.mjs'],
  vercel_ai: [process.execPath, 'ai.mjs'],
  python_openai: [PYTHON, 'python_openai.py'],
} as const;

const run = promisify(execFile);

/** Installs the libraries apart from the product's, once, and puts the programs and their tools beside them. */
export async function installPeers(tools: object[]): Promise<void> {
  await installApart('proxy', NPM);
  cpSync(join(import.meta.dirname, 'programs'), HOME, { recursive: true });
  writeFileSync(join(HOME, 'tools.json'), JSON.stringify(tools));
  if (!existsSync(PYTHON)) await run('python3', ['-m', 'venv', join(HOME, 'venv')]);
  await run(PYTHON, ['-m', 'pip', 'install', '--quiet', '--no-compile', PIP]);
}

/** Runs a program, which knows of the proxy only as a base URL. It takes the turn twice. */
export async function runPeer(
  [command, program]: readonly [string, string],
  url: string,
  request: string,
): Promise<{ called: string[]; answers: string[] }> {
  const env = { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'unused', OPENAI_AGENTS_DISABLE_TRACING: '1' };
  const { stdout } = await run(command, [program, 'tools.json', request], {
    cwd: HOME,
    env,
    timeout: 300_000,
  });
  return JSON.parse(stdout) as { called: string[]; answers: string[] };
}
