import { once } from 'node:events';
import { ITEM_STATUSES } from '@hermes/batches';
import { resultsAsText } from '@hermes/gateway';
import { BatchService } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { Option, type Command } from 'commander';
import { connect } from '../../connect.js';
import { plain } from '../../output.js';

export function addResultsCommand(batch: Command): void {
  batch
    .command('results')
    .description("print one result for each item, in the input's order")
    .argument('<id>')
    .addOption(new Option('--status <status>', 'only these items').choices(ITEM_STATUSES))
    .addOption(new Option('--format <format>').choices(['jsonl', 'csv']).default('jsonl'))
    .addOption(new Option('--json', 'print JSON Lines, as by default').conflicts('format'))
    .addHelpText('after', '\nExample:\n  hsr batch results batch_1f0c9a6b2d4e8f37 --format csv > results.csv')
    .action(
      (id: string, { status, format }: { status?: string; format: 'jsonl' | 'csv' }, command: Command) =>
        connect(command, async ({ transport, call }) => {
          const { stdout } = process;
          const results = createClient(BatchService, transport).getResults({ id, status }, call);
          for await (const lines of resultsAsText(results, format)) {
            if (!stdout.write(stdout.isTTY ? plain(lines) : lines)) await once(stdout, 'drain');
          }
        }),
    );
}
