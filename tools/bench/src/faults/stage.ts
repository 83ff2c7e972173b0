import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { startCluster, type Cluster } from '@hermes/cluster';
import { startScriptedModel } from '@hermes/scripted-model';
import { FrontDoor } from './front-door.js';
import { startWitness, type Witness } from './witness.js';
import { modelsMove, writeSkills } from './workload.js';

const HSR = resolve(import.meta.dirname, '../../../../dist/cli/main.js');
const THINK_MS = 50;
/** For every replica to hear of the published skills. */
const SETTLE_MS = 2000;

export interface Stage {
  cluster: Cluster;
  door: FrontDoor;
  witness: Witness;
  setModelDown: (down: boolean) => void;
}

/** Two replicas of each app, with the workload's skills published. All of it is gone when `play` ends. */
export async function onStage<T>(
  { pause, onLog }: { pause: (id: string) => Promise<void>; onLog?: (name: string, line: string) => void },
  play: (stage: Stage) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'hsr-faults-'));
  const key = randomBytes(16).toString('hex');
  const witness = await startWitness(pause);
  let modelDown = false;
  const model = await startScriptedModel(async (request) => {
    model.requests.length = 0;
    await sleep(THINK_MS);
    return modelDown ? (response) => response.destroy() : modelsMove(request);
  });
  let cluster: Cluster | undefined;
  try {
    const env = {
      ...model.env,
      HERMES_ADMIN_KEY: key,
      HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
      HERMES_SKILLS_ALLOWED_HOSTS: new URL(witness.url).host,
      HERMES_SECURITY_AUTO_APPROVE: '*',
    };
    cluster = await startCluster({ replicas: 2, env, onLog });
    writeSkills(join(folder, 'skills'), witness.url);
    await promisify(execFile)(
      process.execPath,
      [HSR, 'publish', 'skills', '--url', cluster.url, '--data-dir', 'data'],
      {
        cwd: folder,
        env: { PATH: process.env.PATH, HERMES_API_KEY: key },
      },
    );
    await sleep(SETTLE_MS);
    const door = new FrontDoor(
      cluster.apps.gateway.map(({ url }) => url),
      key,
    );
    return await play({ cluster, door, witness, setModelDown: (down) => (modelDown = down) });
  } finally {
    await cluster?.stop();
    await model.close();
    witness.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
