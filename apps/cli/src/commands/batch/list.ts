import { batchAsJson } from '@hermes/gateway';
import { BatchService, type Batch } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { Command } from 'commander';
import { connect } from '../../connect.js';
import { printJson, printTable, wholeNumber } from '../../output.js';
import { doneOf, totalOf } from './progress.js';

type Columns = Record<string, (batch: Batch) => string>;

const timeOf = (ms: number): string => `${new Date(ms).toISOString().slice(0, 16)}Z`;

const BATCH_COLUMNS: Columns = {
  STATUS: ({ status }) => status,
  DONE: (batch) => `${doneOf(batch)}/${totalOf(batch)}`,
  FAILED: ({ counts }) => String((counts.failed ?? 0) + (counts.unknown ?? 0)),
  CREATED: ({ createdAt }) => timeOf(createdAt),
};
const SCHEDULE_COLUMNS: Columns = {
  CRON: ({ cron }) => cron,
  ZONE: ({ timezone }) => timezone,
  NEXT: ({ nextRunAt }) => timeOf(nextRunAt),
  ITEMS: (batch) => String(totalOf(batch)),
};

export function addListCommands(batch: Command): void {
  for (const schedules of [false, true]) {
    const name = schedules ? 'schedules' : 'list';
    batch
      .command(name)
      .description(`list your ${schedules ? 'schedules' : 'batches'}, newest first`)
      .option('--all', "everyone's, for an admin")
      .option('--limit <n>', 'at most this many (default: 100)', wholeNumber(1, 1000))
      .option('--json', 'print JSON')
      .addHelpText('after', `\nExample:\n  hsr batch ${name} --json`)
      .action(
        async ({ all, limit, json }: { all?: boolean; limit?: number; json?: boolean }, command: Command) => {
          const { batches } = await connect(command, ({ transport, call }) =>
            createClient(BatchService, transport).listBatches({ schedules, all, limit }, call),
          );
          if (json) return printJson(batches.map(batchAsJson));
          const columns: Columns = {
            ID: ({ id }) => id,
            ...(all && { OWNER: ({ team, user }) => `${team}/${user}` }),
            ...(schedules ? SCHEDULE_COLUMNS : BATCH_COLUMNS),
            NAME: (each) => each.name,
          };
          printTable([
            Object.keys(columns),
            ...batches.map((each) => Object.values(columns).map((cell) => cell(each))),
          ]);
        },
      );
  }
}
