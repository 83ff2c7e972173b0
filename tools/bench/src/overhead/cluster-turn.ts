import { join } from 'node:path';
import { startCluster } from '@hermes/cluster';
import { round, type Benchmark } from '../benchmark.js';
import { writeCatalog } from '../context/tool-set.js';
import { withTrack } from './race.js';
import { BY_KEYWORDS, modelAt, peerSide, viaRunSkill } from './sides.js';
import { readWorkload } from './workload.js';

/** The same turn from an HTTP client, through one replica of each app, with Redis, PostgreSQL and S3. */
export const measure: Benchmark = ({ data }) =>
  withTrack(async (track) => {
    const { tasks, toolsOf } = readWorkload(data());
    const tools = toolsOf(1000);
    const skills = [writeCatalog(join(track.folder, 'skills'), tools)];
    const cluster = await startCluster({ skills, env: { ...modelAt(track.url), ...BY_KEYWORDS } });
    try {
      const ours = {
        name: 'cluster',
        settings: { program: 'gateway-client', gateway: cluster.url },
        calls: viaRunSkill,
      };
      const timings = await track.race([peerSide('floor', tools), ours], tasks);
      const [floorMs = NaN, clusterMs = NaN] = [timings.floor?.medianMs, timings.cluster?.medianMs];
      return { cluster_turn_vs_floor: round(clusterMs / floorMs), turn_ms_cluster: clusterMs };
    } finally {
      await cluster.stop();
    }
  });
