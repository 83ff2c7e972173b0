// What the proxy forwards, as seen by a scripted model behind it, and whether real client libraries work through it.
import { mkdtempSync, rmSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { startRuntime, type Runtime } from '@hermes/cli';
import { loadConfig } from '@hermes/config';
import { ProxyService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { callTool, startScriptedModel, type ScriptedModel } from '@hermes/scripted-model';
import { createLogger } from '@hermes/telemetry';
import { ADMIN } from '../agent.js';
import { readJsonLines, type Benchmark, type Figures } from '../benchmark.js';
import { ANSWER, asFunction, readToolSet, tasksOf, type Task, type Tool } from '../context/tool-set.js';
import { dialogues, singleRequests, type Send, type Tools } from './measures.js';
import { installPeers, PEERS, runPeer } from './peers.js';

const VECTORS_PATIENCE_SECONDS = 900;

export const run: Benchmark = async ({ data, args }) => {
  const set = readToolSet(data(), 'bfcl-live');
  const tools = withLegalNames(set.tools);
  const task = tasksOf(set)[0] as Task;
  const wanted = tools.get(task.tool.id)?.function.name ?? '';
  // It can call only a tool that it is shown, as a real model would.
  const model = await startScriptedModel(({ messages, tools: shown }) =>
    messages.at(-1)?.role === 'user' && shown.some((tool) => tool.function.name === wanted)
      ? callTool(wanted, task.arguments)
      : ANSWER,
  );
  const dataDir = mkdtempSync(join(tmpdir(), 'hsr-bench-proxy-'));
  const byMeaning = !args.includes('--keywords-only');
  const env = {
    ...model.env,
    HF_ENDPOINT: process.env.HF_ENDPOINT,
    HERMES_SERVER_PORT: '0',
    HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: byMeaning ? 'semantic_with_keyword' : 'keyword',
  };
  const config = loadConfig({ file: devNull, dataDir, env });
  const logger = await createLogger({ ...config.logging, plain: true });
  const runtime = await startRuntime({ config, dataDir, skills: [], stays: true, env, logger });
  try {
    const { url } = await runtime.serve();
    const send = sender(url, model);
    const folder = join(data(), 'dialogues/bfcl-multi-turn');
    const dialogueTools = withLegalNames(readJsonLines(join(folder, 'catalog.jsonl')));
    if (byMeaning) for (const list of [tools, dialogueTools]) await awaitVectors(runtime, list);
    const figures: Figures = {
      model: 'scripted',
      ...(await singleRequests(send, tools, set.queries)),
      ...(await dialogues(send, dialogueTools, readJsonLines(join(folder, 'dev.jsonl')))),
    };
    await installPeers([...tools.values()]);
    for (const [name, peer] of Object.entries(PEERS)) {
      const outcome = await runPeer(peer, url, task.text).catch((error: Error) => error.message);
      const finished = isDeepStrictEqual(outcome, { called: [wanted, wanted], answers: [ANSWER, ANSWER] });
      if (!finished) console.error(name, outcome);
      figures[`finished_${name}`] = Number(finished);
    }
    return figures;
  } finally {
    await runtime.close();
    await model.close();
    rmSync(dataDir, { recursive: true });
  }
};

/** OpenAI takes up to 64 letters, digits, underscores and hyphens. */
function withLegalNames(tools: Tool[]): Tools {
  const taken = new Set<string>();
  return new Map(
    tools.map((tool) => {
      let name = tool.name.replace(/[^\w-]/g, '_').slice(-62);
      while (taken.has(name)) name += '_';
      taken.add(name);
      return [tool.id, asFunction({ ...tool, name })];
    }),
  );
}

function sender(url: string, model: ScriptedModel): Send {
  return async (messages, tools) => {
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'hermes', messages, tools: [...tools.values()] }),
    });
    const body = await response.text();
    if (!response.ok) throw new Error(body);
    return model.requests.pop()?.tools ?? [];
  };
}

async function awaitVectors({ transport }: Runtime, tools: Tools): Promise<void> {
  console.error(`Computing the vectors of ${tools.size} tools`);
  const bodyJson = JSON.stringify({
    messages: [{ role: 'user', content: 'hello' }],
    tools: [...tools.values()],
  });
  for (let second = 0; second < VECTORS_PATIENCE_SECONDS; second++, await setTimeout(1000)) {
    for await (const { event } of createClient(ProxyService, transport).complete({ bodyJson }, ADMIN)) {
      if (event.case === 'slimming' && event.value.byMeaning) return;
    }
  }
  throw new Error('The vectors never came. Pass --keywords-only to go without.');
}
