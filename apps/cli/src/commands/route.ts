import type { Command } from 'commander';
import { z } from 'zod';
import { connect, type Connection } from '../connect.js';
import { readJsonLines } from '../json-lines.js';
import { notify, printTable, wholeNumber } from '../output.js';

const queryLine = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  query: z.string(),
  history: z
    .array(
      z.object({ role: z.string(), content: z.string().nullish(), skills: z.array(z.string()).nullish() }),
    )
    .nullish(),
});

export function addRouteCommand(program: Command): void {
  program
    .command('route')
    .description('show which skills a request would be given')
    .argument('[text...]', 'one request')
    .option(
      '--queries <file>',
      'JSON Lines of {id, query, history?}, or "-"; prints {id, ranked, selected} for each',
    )
    .option('--top <n>', 'how many skills to rank', wholeNumber(1, 1_000_000), 10)
    .addHelpText('after', '\nExample:\n  hsr route "how many days until Christmas?"')
    .action(
      async (words: string[], { queries, top }: { queries?: string; top: number }, command: Command) => {
        if (Boolean(queries) === words.length > 0) command.error('error: give either a request or --queries');
        const lines = queries ? readJsonLines(queries, queryLine) : undefined;
        await connect(command, (to) =>
          lines ? routeAll(to, lines, top) : routeOne(to, words.join(' '), top),
        );
      },
    );
}

async function routeOne({ catalog, call }: Connection, query: string, limit: number): Promise<void> {
  const { ranked, selected } = await catalog.route({ query, limit }, call);
  if (ranked.length === 0) return notify('No skill matches.');
  const rows = ranked.map(({ id, confidence }) => [
    id,
    confidence.toFixed(2),
    selected.includes(id) ? 'selected' : '',
  ]);
  printTable([['SKILL', 'CONFIDENCE', ''], ...rows]);
}

async function routeAll(
  { catalog, call }: Connection,
  lines: { line: number; value: z.output<typeof queryLine> }[],
  limit: number,
): Promise<void> {
  for (const { line, value } of lines) {
    const history = value.history?.map(({ role, content, skills }) => ({
      role,
      content: content ?? '',
      skills: skills ?? [],
    }));
    const { ranked, selected } = await catalog.route({ query: value.query, history, limit }, call);
    process.stdout.write(
      `${JSON.stringify({ id: value.id ?? line, ranked: ranked.map(({ id }) => id), selected })}\n`,
    );
  }
}
