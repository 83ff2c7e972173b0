import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import { HermesError, messageOf } from '@hermes/errors';
import { batchAsJson, submitBatch, type SubmitOptions } from '@hermes/gateway';
import { BatchService, type Batch } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import { Option, type Command } from 'commander';
import { connect, type Connection } from '../../connect.js';
import { counted, notify, print, printJson } from '../../output.js';
import { adviceOn, follow, isRunning, tally, totalOf } from './progress.js';

interface Flags {
  detach?: boolean;
  json?: boolean;
}

const SUBMIT_HELP = `
Each line is one of:
  {"custom_id": "a", "prompt": "What time is it in Tokyo?"}
  {"custom_id": "b", "skill": "current-time", "arguments": {"timezone": "UTC"}}
  {"custom_id": "c", "method": "POST", "url": "/v1/chat/completions", "body": {"messages": […]}}
A CSV has a "prompt" column, or a "skill" column and a column for each argument.

Examples:
  hsr batch submit questions.jsonl
  hsr batch submit cities.csv --skill current-time --cron "0 9 * * 1-5"`;

/** The commands that start, watch and stop a batch. With no gateway, one that waits is also the worker. */
export function addRunCommands(batch: Command): void {
  batch
    .command('submit')
    .description('start a batch, print its id, and show its progress')
    .argument('<file>', 'JSON Lines, a JSON array or CSV; - for standard input')
    .option('--skill <id>', 'each line or row is the arguments of a call to this skill')
    .addOption(
      new Option('--format <format>', "(default: by the file's ending or start)").choices(['jsonl', 'csv']),
    )
    .option('--encoding <name>', 'of a file with no byte order mark, such as windows-1252 (default: utf-8)')
    .option('--name <name>', "what lists call it (default: the file's name)")
    .option('--keep-going', 'keep bad lines as failed items, and run the rest')
    .option('--cron <schedule>', 'run it at these times, and not now')
    .option('--timezone <zone>', "the schedule's (default: UTC)")
    .option('--detach', 'do not wait for it')
    .option('--json', 'print JSON')
    .addHelpText('after', SUBMIT_HELP)
    .action(async (file: string, flags: Flags & SubmitOptions, command: Command) => {
      const options = { name: file === '-' ? '' : basename(file), format: formatOf(file), ...flags };
      const bytes = await bytesOf(file);
      const submit = async (to: Connection): Promise<void> => {
        const batches = createClient(BatchService, to.transport);
        const { batch, notices } = await submitBatch({ batches, call: to.call }, bytes, options);
        notices.forEach(notify);
        if (!flags.json) print(batch.id);
        await seeThrough(to, batch, flags);
      };
      await connect(command, submit, { stays: !flags.detach && !flags.cron });
    });

  batch
    .command('status')
    .description('show how far a batch is')
    .argument('<id>')
    .option('--wait', 'show its progress until it ends; with no gateway, this resumes it')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr batch status batch_1f0c9a6b2d4e8f37 --wait')
    .action(async (id: string, { wait, json }: Flags & { wait?: boolean }, command: Command) => {
      const show = async (to: Connection): Promise<void> => {
        const found = (await createClient(BatchService, to.transport).getBatch({ id }, to.call))
          .batch as Batch;
        const last = wait ? await follow(to, found) : found;
        if (json) printJson(batchAsJson(last));
        else print(summaryOf(last));
        conclude(to, last, wait);
      };
      await connect(command, show, { stays: wait });
    });

  batch
    .command('retry')
    .description('run the failed and cancelled items again')
    .argument('<id>')
    .option('--unknown', 'also those whose outcome is unknown, though that may repeat a write')
    .option('--detach', 'do not wait for it')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr batch retry batch_1f0c9a6b2d4e8f37')
    .action(async (id: string, flags: Flags & { unknown?: boolean }, command: Command) => {
      const retry = async (to: Connection): Promise<void> => {
        const batches = createClient(BatchService, to.transport);
        const { batch, retried } = await batches.retryBatch({ id, unknown: flags.unknown }, to.call);
        notify(retried > 0 ? `Trying ${counted(retried, 'item')} again.` : 'There is nothing to retry.');
        await seeThrough(to, batch as Batch, flags);
      };
      await connect(command, retry, { stays: !flags.detach });
    });

  batch
    .command('cancel')
    .description('stop a batch once its running items have finished, or end a schedule')
    .argument('<id>')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr batch cancel batch_1f0c9a6b2d4e8f37')
    .action(async (id: string, { json }: Flags, command: Command) => {
      const { batch } = await connect(command, (to) =>
        createClient(BatchService, to.transport).cancelBatch({ id }, to.call),
      );
      if (json) printJson(batchAsJson(batch as Batch));
      else print(summaryOf(batch as Batch));
    });
}

function formatOf(file: string): SubmitOptions['format'] {
  if (/\.[ct]sv$/i.test(file)) return 'csv';
  return /\.(jsonl?|ndjson)$/i.test(file) ? 'jsonl' : undefined;
}

async function bytesOf(file: string): Promise<AsyncIterable<Uint8Array>> {
  if (file === '-') return process.stdin;
  try {
    const handle = await open(file);
    if (!(await handle.stat()).isDirectory()) return handle.createReadStream();
    await handle.close();
    throw new Error('it is a folder');
  } catch (error) {
    throw new HermesError('not_found', `Cannot read ${file}: ${messageOf(error)}`);
  }
}

function summaryOf(batch: Batch): string {
  const { id, status, cron, nextRunAt } = batch;
  const next = nextRunAt ? `, next at ${new Date(nextRunAt).toISOString()}` : '';
  return `${id} ${status}: ${cron ? `${counted(totalOf(batch), 'item')} at "${cron}"${next}` : tally(batch)}`;
}

async function seeThrough(to: Connection, batch: Batch, { detach, json }: Flags): Promise<void> {
  const last = detach ? batch : await follow(to, batch);
  if (json) printJson(batchAsJson(last));
  notify(summaryOf(last));
  conclude(to, last, !detach);
}

/** A command that waited fails unless every item succeeded. */
function conclude({ config }: Connection, batch: Batch, waited = false): void {
  adviceOn(batch).forEach(notify);
  if (config && batch.status === 'scheduled') notify('A schedule fires while "hsr serve" runs.');
  if (config && isRunning(batch))
    notify(`It goes on under "hsr serve", or: hsr batch status ${batch.id} --wait`);
  if (waited && !batch.cron && batch.counts.succeeded !== totalOf(batch)) process.exitCode = 1;
}
