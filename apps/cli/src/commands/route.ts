import type { Command } from 'commander';
import { connect, type Connection } from '../connect.js';
import { readJsonLines } from '../json-lines.js';
import { notify, print, printTable, wholeNumber } from '../output.js';
import { settingsOf } from '../settings.js';
import { labelledLine, queryLine, routeLine, waitForVectors } from './requests.js';

interface Options {
  queries?: string;
  learn?: string;
  why?: string;
  top: number;
}

export function addRouteCommand(program: Command): void {
  program
    .command('route')
    .description('show which skills a request would be given')
    .argument('[text...]', 'one request')
    .option('--why <skill>', 'say why this skill is or is not offered for it')
    .option(
      '--queries <file>',
      'JSON Lines of {id, query, history?}, or "-"; prints {id, ranked, selected} for each',
    )
    .option('--learn <file>', 'JSON Lines of {query, expected}, taken as past uses for this run only')
    .option('--top <n>', 'how many skills to rank', wholeNumber(1, 1_000_000), 10)
    .addHelpText('after', '\nExample:\n  hsr route "how many days until Christmas?" --why date-math')
    .action(async (words: string[], { queries, learn, why, top }: Options, command: Command) => {
      if (Boolean(queries) === words.length > 0) command.error('error: give either a request or --queries');
      if (why && queries) command.error('error: --why explains one request, so it takes no --queries');
      if (learn && settingsOf(command).url)
        command.error('error: --learn is for this run only; to teach a gateway, use "hsr feedback"');
      const query = words.join(' ');
      const lines = queries ? readJsonLines(queries, queryLine) : [];
      const lessons = learn
        ? readJsonLines(learn, labelledLine).map((use) => ({ query: use.query, expected: use.expected }))
        : [];

      await connect(command, async (to) => {
        if (lessons.length > 0) await to.catalog.learn({ lessons, thisProcessOnly: true }, to.call);
        await waitForVectors(to);
        if (why) return print((await to.catalog.explainRoute({ query, id: why }, to.call)).lines.join('\n'));
        if (!queries) return routeOne(to, query, top);
        // The queries of an array may share a line.
        const apart = new Set(lines.map(({ line }) => line)).size === lines.length;
        for (const [i, request] of lines.entries()) {
          const { ranked, selected } = await routeLine(to, request, top);
          process.stdout.write(
            `${JSON.stringify({ id: request.id ?? (apart ? request.line : i + 1), ranked: ranked.map(({ id }) => id), selected })}\n`,
          );
        }
      });
    });

  program
    .command('feedback')
    .description("teach your team's routing which skills suit a request")
    .argument('<text...>', 'the request')
    .option('--right <skills...>', 'skills that serve it')
    .option('--wrong <skills...>', 'skills that do not')
    .addHelpText(
      'after',
      '\nExample:\n  hsr feedback "crunch the Q3 numbers" --right table-stats --wrong calculator',
    )
    .action(
      async (words: string[], { right, wrong }: { right?: string[]; wrong?: string[] }, command: Command) => {
        if (!right && !wrong) command.error('error: give --right, --wrong or both');
        const lessons = [{ query: words.join(' '), expected: right, rejected: wrong }];
        await connect(command, ({ catalog, call }) => catalog.learn({ lessons }, call));
        print('Learned.');
      },
    );
}

async function routeOne(to: Connection, query: string, limit: number): Promise<void> {
  const { ranked, selected } = await routeLine(to, { query }, limit);
  if (ranked.length === 0) return notify('No skill matches.');
  const rows = ranked.map(({ id, confidence }) => [
    id,
    confidence.toFixed(2),
    selected.includes(id) ? 'selected' : '',
  ]);
  printTable([['SKILL', 'CONFIDENCE', ''], ...rows]);
}
