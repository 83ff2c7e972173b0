import type { Command } from 'commander';
import { addListCommands } from './list.js';
import { addResultsCommand } from './results.js';
import { addRunCommands } from './run.js';

export function addBatchCommands(program: Command): void {
  const batch = program
    .command('batch')
    .description('run many prompts or skill calls from a file')
    .addHelpText('after', '\nExample:\n  hsr batch submit prompts.jsonl');
  addRunCommands(batch);
  addResultsCommand(batch);
  addListCommands(batch);
}
