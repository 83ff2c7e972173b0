import { StatsService, type Stage } from '@hermes/proto';
import { createClient } from '@hermes/rpc';
import type { Command } from 'commander';
import { connect } from '../connect.js';
import { notify, print, printJson, printTable } from '../output.js';

/** Kept for `hsr stats`, and of little use to a reader. */
const UNSHOWN = /^(parsed|sandbox)_|^(version|confidences|used_ranks)$/;

export function addTraceCommand(program: Command): void {
  program
    .command('trace')
    .description("show a request's stages with their times")
    .argument('<id>', 'as printed after a turn, or from the header x-trace-id')
    .option('--prompts', 'also print what the model was sent, if tracing.keep_prompts kept it')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr trace 6f1c0b7e52a94d3c8e07b1a4c9d2f385')
    .action(async (traceId: string, options: { prompts?: boolean; json?: boolean }, command: Command) => {
      const { stages, prompts, truncated } = await connect(command, ({ transport, call }) =>
        createClient(StatsService, transport).getTrace({ traceId, prompts: options.prompts }, call),
      );
      if (options.json) printJson(stages.map((stage) => jsonOf(stage, prompts[stage.id])));
      else {
        printTable([['STAGE', 'APP', 'AT MS', 'TOOK MS', ''], ...rowsOf(stages)]);
        const sent = stages.flatMap(({ id }) => prompts[id] ?? []);
        for (const [i, prompt] of sent.entries()) print(`\nPrompt ${i + 1}:\n${prompt}`);
      }
      if (truncated) notify('The trace is longer, and these are its latest stages.');
      if (options.prompts && Object.keys(prompts).length === 0)
        notify('It holds no prompt of yours. Prompts are kept only while tracing.keep_prompts is true.');
    });
}

function rowsOf(stages: Stage[]): string[][] {
  const began = stages[0]?.startedAt ?? 0;
  const depths = new Map<string, number>();
  return stages.map(({ id, parentId, name, app, startedAt, milliseconds, error, attributes }) => {
    const depth = (depths.get(parentId) ?? -1) + 1;
    depths.set(id, depth);
    const facts = Object.entries({ ...(error && { failed: error }), ...attributes })
      .filter(([key]) => !UNSHOWN.test(key))
      .map((pair) => pair.join('='));
    const times = [Math.max(0, startedAt - began), milliseconds].map((ms) => ms.toFixed(1));
    return ['· '.repeat(depth) + name, app, ...times, facts.join(' ')];
  });
}

function jsonOf(stage: Stage, prompt: string | undefined): object {
  const { id, parentId, name, app, startedAt, milliseconds, error, attributes } = stage;
  return {
    ...{ id, parent_id: parentId, name, app },
    ...{ started_at: new Date(startedAt).toISOString(), milliseconds, error, attributes, prompt },
  };
}
