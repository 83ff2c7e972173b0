import type { Command } from 'commander';
import { connect } from '../connect.js';
import { printJson, printTable, wholeNumber } from '../output.js';

const DAY_MS = 24 * 3600 * 1000;

export function addUsageCommand(program: Command): void {
  program
    .command('usage')
    .description("show the model's tokens by team and user; an admin sees everyone's")
    .option('--days <n>', 'how far back', wholeNumber(1, 10_000), 30)
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr usage --days 7')
    .action(async ({ days, json }: { days: number; json?: boolean }, command: Command) => {
      const { users } = await connect(command, ({ planner, call }) =>
        planner.getUsage({ since: Date.now() - days * DAY_MS }, call),
      );
      const rows = users.map(({ team, user, turns, promptTokens, cachedTokens, completionTokens }) => {
        return {
          team,
          user,
          turns,
          prompt_tokens: promptTokens,
          cached_tokens: cachedTokens,
          completion_tokens: completionTokens,
        };
      });
      if (json) return printJson(rows);
      printTable([
        ['TEAM', 'USER', 'TURNS', 'PROMPT', 'CACHED', 'COMPLETION'],
        ...rows.map((row) => Object.values(row).map(String)),
      ]);
    });
}
