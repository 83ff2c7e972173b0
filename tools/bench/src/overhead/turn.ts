import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { round, type Benchmark } from '../benchmark.js';
import { writeCatalog } from '../context/tool-set.js';
import { withTrack, type Side, type Timing } from './race.js';
import { BY_KEYWORDS, modelAt, peerSide, viaRunSkill } from './sides.js';
import { readWorkload } from './workload.js';

const BUILT = resolve(import.meta.dirname, '../../../../dist/cli');
const PEERS = ['agents', 'ai', 'langgraph', 'mastra'];
const SEARCHING = ['ai', 'mastra'];

/** A turn of the embedded runtime, against the same turn in each peer and in the bare client. */
export const measure: Benchmark = ({ data }) =>
  withTrack(async (track) => {
    const { tasks, toolsOf } = readWorkload(data());
    const tools = toolsOf(1000);

    async function ours(name: string, size: number, env: object): Promise<Side> {
      const dataDir = join(track.folder, name);
      const catalog = writeCatalog(`${dataDir}-skills`, toolsOf(size));
      // This command ends once the index is complete, vectors included.
      const route = ['route', '--queries', devNull, '--skills', catalog, '--data-dir', dataDir];
      await promisify(execFile)(process.execPath, [join(BUILT, 'main.js'), ...route], {
        cwd: track.folder,
        env: { ...process.env, ...env },
      });
      const options = { dataDir, skills: [catalog], env: { ...modelAt(track.url), ...env } };
      return {
        name,
        settings: { program: 'hermes', entry: join(BUILT, 'embed.js'), options },
        calls: viaRunSkill,
      };
    }
    const narrowed = [
      ...PEERS.map((peer) => peerSide(peer, tools, 'filter')),
      ...SEARCHING.map((peer) => peerSide(peer, tools, 'search')),
    ];
    const sides = [
      peerSide('floor', tools),
      await ours('ours_100', 100, BY_KEYWORDS),
      await ours('ours', 1000, BY_KEYWORDS),
      await ours('ours_10k', 10_000, BY_KEYWORDS),
      await ours('ours_embeddings', 1000, {}),
      ...PEERS.map((peer) => peerSide(peer, tools)),
      ...narrowed,
    ];
    const timings = await track.race(sides, tasks);

    const ratio = (name: string, rivals: string[], by: keyof Timing = 'medianMs'): number =>
      round((timings[name]?.[by] ?? NaN) / Math.min(...rivals.map((rival) => timings[rival]?.[by] ?? NaN)));
    return {
      turn_vs_best_peer: ratio('ours', PEERS),
      turn_vs_floor: ratio('ours', ['floor']),
      turn_10k_vs_100: ratio('ours_10k', ['ours_100']),
      turn_vs_best_filter: ratio(
        'ours',
        PEERS.map((peer) => `${peer}_filter`),
      ),
      turn_vs_best_search: ratio(
        'ours',
        SEARCHING.map((peer) => `${peer}_search`),
      ),
      mean_turn_vs_best_peer: ratio('ours', PEERS, 'meanMs'),
      mean_turn_vs_floor: ratio('ours', ['floor'], 'meanMs'),
      turn_with_embeddings_vs_best_peer: ratio('ours_embeddings', PEERS),
      turn_with_embeddings_vs_floor: ratio('ours_embeddings', ['floor']),
      ...Object.fromEntries(
        Object.entries(timings).map(([name, { medianMs }]) => [`turn_ms_${name}`, medianMs]),
      ),
    };
  });
