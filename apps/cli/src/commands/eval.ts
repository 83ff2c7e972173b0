import { HermesError } from '@hermes/errors';
import { InvalidArgumentError, type Command } from 'commander';
import { connect } from '../connect.js';
import { readJsonLines } from '../json-lines.js';
import { counted, notify, print, printJson, wholeNumber } from '../output.js';
import { labelledLine, routeLine, waitForVectors } from './requests.js';

interface Options {
  queries?: string;
  pass?: number;
  at: number;
  json?: boolean;
}

const MISSES_SHOWN = 20;

function share(text: string): number {
  const value = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (text.trim() !== '' && value >= 0 && value <= 1) return value;
  throw new InvalidArgumentError('It must be from 0 to 1, or a percentage such as 90%.');
}

export function addEvalCommand(program: Command): void {
  program
    .command('eval')
    .description('score routing on your own labelled requests')
    .argument(
      '[file]',
      'JSON Lines of {query, expected, history?}; an empty "expected" means that no skill applies',
    )
    .option('--queries <file>', 'the same as the argument')
    .option('--pass <share>', 'fail unless this share of the requests is routed right', share)
    .option(
      '--at <k>',
      'a request is routed right if an expected skill is in the first k',
      wholeNumber(1, 1000),
      3,
    )
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr eval requests.jsonl --skills ./my-skills --pass 90%')
    .action(async (given: string | undefined, { queries, pass, at, json }: Options, command: Command) => {
      const file = given ?? queries ?? command.error('error: give a file of labelled requests');
      const requests = readJsonLines(file, labelledLine);
      if (requests.length === 0) throw new HermesError('invalid_request', `${file} holds no requests.`);
      const scored = await connect(command, async (to) => {
        for (const id of new Set(requests.flatMap(({ expected }) => expected))) {
          await to.catalog
            .getSkill({ id }, to.call)
            .catch((error: Error) => notify(`hsr: a label cannot be met. ${error.message}`));
        }
        await waitForVectors(to);
        const { evaluate } = await import('@hermes/router');
        return evaluate(requests, (request) => routeLine(to, request, Math.max(at, 10)));
      });

      const misses = scored.missesAt(at).map(({ request: { line, query, expected }, route }) => {
        return {
          line,
          query,
          expected,
          got: expected.length > 0 ? route.ranked.slice(0, at).map(({ id }) => id) : route.selected,
        };
      });
      const score = 1 - misses.length / requests.length;
      const passed = score >= (pass ?? 0) - 1e-9;
      const figures = {
        score,
        hit_at_1: scored.hitAt(1),
        hit_at_3: scored.hitAt(3),
        hit_at_10: scored.hitAt(10),
        selected: scored.selectedHit,
      };
      if (!passed) process.exitCode = 1;
      if (json) return printJson({ requests: requests.length, ...figures, passed, misses });

      for (const { line, query, expected, got } of misses.slice(0, MISSES_SHOWN)) {
        print(
          `${file}:${line}: ${JSON.stringify(query.slice(0, 80))}: expected ${expected.join(', ') || 'none'}; got ${got.join(', ') || 'none'}`,
        );
      }
      if (misses.length > MISSES_SHOWN)
        print(`… and ${misses.length - MISSES_SHOWN} more; --json lists them all.`);
      const shown = Object.entries(figures).filter(([, value]) => !Number.isNaN(value));
      print(
        `${counted(requests.length, 'request')}: ${shown.map(([name, value]) => `${name.replace('_at_', '@')} ${(value * 100).toFixed(1)}%`).join(', ')}`,
      );
      if (pass !== undefined)
        print(`${passed ? 'Passed' : 'Failed'}: the mark is ${(pass * 100).toFixed(1)}%.`);
    });
}
