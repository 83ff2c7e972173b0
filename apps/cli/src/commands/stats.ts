import { toJson } from '@bufbuild/protobuf';
import {
  GetAdviceResponseSchema,
  GetStatsResponseSchema,
  StatsService,
  type GetAdviceResponse,
  type GetStatsResponse,
  type RecordedUse,
} from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { Command } from 'commander';
import { connect } from '../connect.js';
import { counted, print, printJson, printTable } from '../output.js';

const SKILLS_SHOWN = 10;
const AS_JSON = { useProtoFieldName: true, alwaysEmitImplicit: true };

const percent = (share: number): string => (Number.isNaN(share) ? '-' : `${(100 * share).toFixed(1)}%`);
const size = (bytes = 0): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;

export function addStatsCommand(program: Command): void {
  program
    .command('stats')
    .description('show hit rates and latency, and recommend settings from recorded use; for admins')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr stats --url http://127.0.0.1:8324')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const { stats, advice, remote } = await connect(command, async ({ transport, call, platform }) => {
        const client = createClient(StatsService, transport);
        const stats = await client.getStats({}, call);
        return { stats, advice: await client.getAdvice({}, call), remote: !platform };
      });
      if (json) {
        return printJson({
          stats: toJson(GetStatsResponseSchema, stats, AS_JSON),
          advice: toJson(GetAdviceResponseSchema, advice, AS_JSON),
        });
      }
      printContents(stats, remote);
      if (stats.recorded?.since) printUse(stats.recorded);
      else print('\nNo use has been recorded yet.');
      printAdvice(advice);
    });
}

/** A command's own executor has only just started, so what it holds says nothing. */
function printContents(
  { executors, tiers, residentSkills, cache, skills }: GetStatsResponse,
  remote: boolean,
): void {
  const rows = [['Catalog', counted(skills, 'skill')]];
  if (cache)
    rows.push([
      'Cache',
      `${size(cache.bytes)} of ${size(cache.budgetBytes)}, ${counted(cache.entries, 'item')}`,
    ]);
  if (remote && tiers) {
    const held = `${counted(residentSkills, 'skill')} on ${counted(executors, 'executor')}`;
    rows.push(
      [
        'Memory',
        `${size(tiers.residentBytes)} of ${size(tiers.budgetBytes)}, ${held}, ${counted(tiers.evictions, 'eviction')}`,
      ],
      ['Prewarmed', `${tiers.prewarmed} started, ${tiers.prewarmsUsed} used, ${tiers.prewarmsWasted} wasted`],
    );
  }
  printTable(rows);
}

function printUse(use: RecordedUse): void {
  const byTier = Object.entries({ memory: use.memoryCalls, cache: use.cacheCalls, store: use.storeCalls });
  const calls = use.memoryCalls + use.cacheCalls + use.storeCalls;
  const since = new Date(use.since).toISOString().slice(0, 16).replace('T', ' ');
  const [cached, saved] = [use.cachedTokens, use.savedTokens].map((count) => count.toLocaleString('en-US'));
  print(`\nSince ${since} UTC: ${counted(use.turns, 'turn')} and ${counted(calls, 'skill call')}.`);
  print(`${counted(use.promptTokens, 'token')} sent, ${cached} of them cached; about ${saved} saved.`);
  printSection(
    ['TIER', 'CALLS', 'SHARE'],
    byTier.map(([tier, count]) => [tier, count, percent(count / calls)]),
  );
  printSection(
    ['STAGE', 'COUNT', 'FAILED', 'P50 MS', 'P95 MS', 'P99 MS'],
    use.stages.map(({ name, count, failures, p50Ms, p95Ms, p99Ms }) => [
      ...[name, count, failures],
      ...[p50Ms, p95Ms, p99Ms].map((ms) => ms.toFixed(1)),
    ]),
  );
  printSection(
    ['SKILL', 'CALLS', 'FAILED'],
    use.skills.slice(0, SKILLS_SHOWN).map(({ id, calls: count, failures }) => [id, count, failures]),
  );
}

/** The settings are printed as YAML, ready for config.yaml. */
function printAdvice({ memory, threshold, notes }: GetAdviceResponse): void {
  printSection(
    ['BUDGET', 'HIT RATE EXPECTED'],
    memory?.tried.map(({ maxSizeMb, hitRate }) => [`${maxSizeMb} MB`, percent(hitRate)]) ?? [],
  );
  if (memory || threshold) print('\nRecommended:\n\nskill_runtime:');
  if (memory) {
    const present = `${percent(memory.presentHitRate)} with the present ${memory.presentSizeMb} MB`;
    print(`  memory_layer:
    # Expected hit rate: ${percent(memory.hitRate)}, against ${present}. From ${counted(memory.calls, 'call')}.
    max_size_mb: ${memory.maxSizeMb}
    warmup_skills: [${memory.warmupSkills.map((id) => JSON.stringify(id)).join(', ')}]`);
  }
  if (threshold?.advised && threshold.present) {
    const { advised, present, turns } = threshold;
    print(`  skill_router:
    # Describes ${percent(advised.hitRate)} of the skills that get used, at ${advised.skillsPerTurn.toFixed(1)} skills a turn,
    # against ${percent(present.hitRate)} at ${present.skillsPerTurn.toFixed(1)} with the present ${present.threshold}. From ${counted(turns, 'turn')}.
    threshold: ${advised.threshold}`);
  }
  if (notes.length > 0) print(`\n${notes.join('\n')}`);
}

function printSection(heading: string[], rows: (string | number)[][]): void {
  if (rows.length === 0) return;
  print('');
  printTable([heading, ...rows.map((row) => row.map(String))]);
}
