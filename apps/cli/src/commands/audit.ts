import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { spelledOut } from '@hermes/approvals';
import { verifyLines, type AuditRecord, type Verdict } from '@hermes/audit';
import { HermesError, messageOf } from '@hermes/errors';
import { csvRow } from '@hermes/policy';
import { AuditService } from '@hermes/proto';
import { Option, type Command } from 'commander';
import { counted, notify, print, printJson, printTable, wholeNumber } from '../output.js';
import { withService } from './with-service.js';

type Filter = Partial<Record<'kind' | 'team' | 'user' | 'subject' | 'trace' | 'since' | 'until', string>>;

const COLUMNS = [
  'seq',
  'at',
  'kind',
  'team',
  'user',
  'key_id',
  'trace_id',
  'subject',
  'detail',
  'hash',
] as const;

const parse = (line: string): AuditRecord => JSON.parse(line) as AuditRecord;

export function addAuditCommands(program: Command): void {
  const audit = program
    .command('audit')
    .description('read and check the record of who did what')
    .addHelpText('after', '\nExample:\n  hsr audit verify');
  audit
    .command('search')
    .description("list the latest records that match: your own, or everyone's for an admin")
    .argument('[text]', 'anywhere in the subject or the detail')
    .option('--kind <kind>', 'such as intent, plan, call, result, decision, approval, publish or key')
    .option('--team <name>', 'by this team')
    .option('--user <name>', 'by this user')
    .option('--subject <id>', 'about this skill, session or key')
    .option('--trace <id>', 'part of this request')
    .option('--since <time>', 'from this time on, such as 2026-03-01')
    .option('--until <time>', 'before this time')
    .option('--limit <n>', 'the most to list', wholeNumber(1, 1000), 100)
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr audit search --kind call --team search --since 2026-03-01')
    .action(async (text: string | undefined, options: Filter & { json?: boolean }, command: Command) => {
      const { lines, hasMore } = await withService(command, AuditService, (service, call) =>
        service.searchAudit({ ...options, text, traceId: options.trace }, call),
      );
      const records = lines.map(parse).reverse();
      if (hasMore) notify(`These are the latest ${records.length}; narrow the search, or raise --limit.`);
      if (options.json) return printJson(records);
      const rows = records.map(({ seq, at, kind, team, user, subject, detail }) =>
        [String(seq), at, kind, `${team}/${user}`, subject, JSON.stringify(detail)].map(spelledOut),
      );
      printTable([['SEQ', 'AT', 'KIND', 'BY', 'SUBJECT', 'DETAIL'], ...rows]);
    });

  audit
    .command('verify')
    .description('check that no record was changed or removed, and print the head of the chain')
    .option('--head <seq:hash>', 'a head that was printed earlier; the chain must still hold it')
    .option('--file <path>', 'check this export instead of the stored chain')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr audit verify --head "$(cat last-head.txt)"')
    .action(
      async ({ head, file, json }: { head?: string; file?: string; json?: boolean }, command: Command) => {
        const {
          records,
          problem,
          head: last,
        } = file
          ? await verifyFile(file, head)
          : await withService(command, AuditService, (service, call) => service.verifyAudit({ head }, call));
        if (json) printJson({ ok: !problem, records, head: last, problem: problem || null });
        if (problem) throw new HermesError('corrupt', `The audit record is not intact. ${problem}`);
        if (!json) print(`The chain of ${counted(records, 'record')} is intact. Its head is ${last}`);
      },
    );

  audit
    .command('export')
    .description('print the whole record, oldest first, and then its head on standard error')
    .addOption(
      new Option('--format <format>', 'only jsonl can be verified')
        .choices(['jsonl', 'csv'])
        .default('jsonl'),
    )
    .option('--after <seq>', 'only the records after this one', wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .addHelpText('after', '\nExample:\n  hsr audit export > audit.jsonl')
    .action(({ format, after }: { format: string; after?: number }, command: Command) =>
      withService(command, AuditService, async (service, call) => {
        let last: string | undefined;
        for await (const { lines } of service.exportAudit({ after }, call)) {
          const header = last === undefined ? csvRow(COLUMNS) : '';
          const text = format === 'csv' ? header + lines.map(asCsv).join('') : `${lines.join('\n')}\n`;
          if (!process.stdout.write(text)) await once(process.stdout, 'drain');
          last = lines.at(-1);
        }
        notify(
          last ? `Its head is ${parse(last).seq}:${parse(last).hash}` : 'There are no records to export.',
        );
      }),
    );
}

async function verifyFile(path: string, head: string | undefined): Promise<Verdict> {
  const file = await open(path).catch((error: unknown) => {
    throw new HermesError('not_found', `Cannot read ${path}: ${messageOf(error)}`);
  });
  return verifyLines(file.readLines(), { head, partial: true }).finally(() => file.close());
}

function asCsv(line: string): string {
  const record = parse(line);
  return csvRow(COLUMNS.map((name) => record[name]));
}
