import { once } from 'node:events';
import { SessionService, type TranscriptTurn } from '@hermes/proto';
import { Option, type Command } from 'commander';
import { counted, notify, print, printJson, printTable, wholeNumber } from '../output.js';
import { withService } from './with-service.js';

const SPEAKERS: Record<string, string> = { user: '> ', tool: '  · ', assistant: '' };

interface ListOptions {
  stage?: string;
  limit: number;
  after?: string;
  json?: boolean;
}

const timeOf = (ms: number): string => new Date(ms).toLocaleString('sv-SE').slice(0, 16);

export function addSessionsCommands(program: Command): void {
  const sessions = program
    .command('sessions')
    .description('find, read and delete your conversations')
    .addHelpText('after', '\nExample:\n  hsr sessions list');
  sessions
    .command('list')
    .description('list your sessions, the last used first')
    .argument('[words...]', 'only those with a turn that holds all of these')
    .addOption(
      new Option('--stage <stage>', 'only those at this stage').choices(['active', 'idle', 'archived']),
    )
    .option('--limit <n>', 'how many', wholeNumber(1, 1000), 50)
    .option('--after <cursor>', 'go on from an earlier listing')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr sessions list train oslo')
    .action(list);

  sessions
    .command('show')
    .description('print what was said in a session')
    .argument('<id>', 'as "hsr sessions list" shows it')
    .option('--json', 'print what "export" does')
    .addHelpText('after', '\nExample:\n  hsr sessions show trip')
    .action((id: string, { json }: { json?: boolean }, command: Command) =>
      (json ? exportJson : show)(id, command),
    );

  sessions
    .command('export')
    .description('print a whole session as JSON')
    .argument('<id>', 'as "hsr sessions list" shows it')
    .addHelpText('after', '\nExample:\n  hsr sessions export trip > trip.json')
    .action((id: string, _options: unknown, command: Command) => exportJson(id, command));

  sessions
    .command('delete')
    .description('delete sessions for good, with their turns and files')
    .argument('<ids...>', 'as "hsr sessions list" shows them')
    .addHelpText('after', '\nExample:\n  hsr sessions delete trip')
    .action((ids: string[], _options: unknown, command: Command) =>
      withService(command, SessionService, async (service, call) => {
        for (const id of ids) {
          await service.deleteSession({ id }, call);
          print(`Deleted ${id}.`);
        }
      }),
    );
}

async function list(words: string[], { json, ...page }: ListOptions, command: Command): Promise<void> {
  const { sessions, next } = await withService(command, SessionService, (service, call) =>
    service.listSessions({ ...page, query: words.join(' ') }, call),
  );
  if (json) printJson(sessions.map((await import('@hermes/sessions')).sessionAsJson));
  else if (sessions.length === 0) notify('No sessions found.');
  else {
    const rows = sessions.map((one) => [
      one.id,
      timeOf(one.updatedAt),
      one.stage,
      String(one.turnCount),
      one.title,
    ]);
    printTable([['ID', 'LAST USED', 'STAGE', 'TURNS', 'TITLE'], ...rows]);
  }
  if (next) notify(`There are more: add --after ${next}`);
}

function show(id: string, command: Command): Promise<void> {
  return withService(command, SessionService, async (service, call) => {
    for (let offset = 0; ;) {
      const { turns, hasMore, unfinished, files } = await service.getSession({ id, offset }, call);
      for (const turn of turns) printTurn(turn);
      offset += turns.length;
      if (hasMore) continue;
      if (unfinished) printTurn(unfinished, ', unfinished');
      if (files.length > 0)
        print(`${counted(files.length, 'file')}: ${files.map(({ path }) => path).join(', ')}`);
      return;
    }
  });
}

function printTurn({ number, messages }: TranscriptTurn, remark = ''): void {
  const at = messages[0]?.at;
  print(`Turn ${number}${at ? `, ${timeOf(at)}` : ''}${remark}`);
  for (const { role, content } of messages) if (content) print(content.replace(/^/gm, SPEAKERS[role] ?? ''));
  print('');
}

async function exportJson(id: string, command: Command): Promise<void> {
  const { exportSession } = await import('@hermes/sessions');
  await withService(command, SessionService, async (service, call) => {
    const first = await service.getSession({ id }, call);
    for await (const piece of exportSession(first, (offset) => service.getSession({ id, offset }, call))) {
      if (!process.stdout.write(piece)) await once(process.stdout, 'drain');
    }
  });
}
