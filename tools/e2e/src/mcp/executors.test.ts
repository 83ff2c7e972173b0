import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { HermesError } from '@hermes/errors';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { startPlanner } from '@hermes/planner';
import { openPlatform } from '@hermes/platform';
import { CatalogService, McpService, type ToolList } from '@hermes/proto';
import { createClient, type Served, type Transport } from '@hermes/rpc';
import { scratchFolder } from '@hermes/testing';
import { expect, it, onTestFinished } from 'vitest';
import { nodeSkill, type Agent } from '../harness.js';
import { agentWith, eventually, wayward } from './servers.js';

it('a planner that starts before its executors, or outlives them, loses no skill and no change', async () => {
  const needy = { requires: { bins: ['sh'] } };
  const folder = scratchFolder({
    ...nodeSkill('plain', '() => 1'),
    ...nodeSkill('needy', '() => 1', needy),
    ...nodeSkill('gone', '() => 1', needy),
  });
  const executor = await agentWith({ s: wayward().entry }, ['s.count']);
  let up = false;
  const peers: Transport = (...request) => {
    if (!up) throw new HermesError('overloaded', 'No executor is up.');
    return executor.transport(...request);
  };
  const platform = openPlatform({ ...executor.platform, dataDir: scratchFolder(), skills: [folder] }, peers);
  onTestFinished(() => platform.close());
  const { services } = await startPlanner(platform);
  const catalog = createClient(
    CatalogService,
    (services.find(({ service }) => service === CatalogService) as Served).transport,
  );
  const offered = async (): Promise<string[]> => {
    const { skills } = await catalog.listSkills({}, { caller: LOCAL_ADMIN });
    const ids = skills.flatMap(({ skill, unavailable }) => (skill && !unavailable ? [skill.id] : []));
    return ids.filter((id) => !id.startsWith('s.') || id === 's.count');
  };

  expect(await offered()).toEqual(['plain']);
  rmSync(join(folder, 'gone'), { recursive: true });
  await offered();
  up = true;
  await eventually(async () => expect(await offered()).toEqual(['needy', 'plain', 's.count']));

  up = false;
  rmSync(join(folder, 'plain'), { recursive: true });
  await eventually(async () => expect(await offered()).toEqual(['needy', 's.count']));
});

it('of two executors that disagree about a server, only the later list is given to a planner', async () => {
  const server = wayward();
  const earlier = await agentWith({ s: server.entry }, ['s.write']);
  server.hide('write');
  const later = await agentWith({ s: server.entry }, ['s.count']);
  const news = async ({ transport }: Agent, known: ToolList[]): Promise<ToolList[]> =>
    (await createClient(McpService, transport).listTools({ known }, { caller: LOCAL_ADMIN })).changed;

  const latest = await news(later, await news(earlier, []));
  expect(latest.map(({ skills }) => skills.some(({ id }) => id === 's.write'))).toEqual([false]);
  expect([await news(earlier, latest), await news(later, latest)]).toEqual([[], []]);
});
