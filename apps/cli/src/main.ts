import { toHermesError } from '@hermes/errors';
import { CommanderError } from 'commander';
import { BARE_COMMANDS, createBareProgram } from './bare-program.js';
import { commandName } from './command-name.js';
import { plain } from './output.js';

/** Runs the command line, and sets the exit code. */
export async function main(): Promise<void> {
  // A reader that has seen enough, as `head` does, is no failure.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
  process.stderr.on('error', () => {});
  // Exiting, rather than being killed, clears the temporary folders. Commands that can do better listen too.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(1));
  }

  try {
    const bare = BARE_COMMANDS.includes(commandName(process.argv.slice(2)) ?? '');
    await (bare ? createBareProgram() : (await import('./program.js')).createProgram()).parseAsync();
  } catch (thrown) {
    if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
    else {
      const error = toHermesError(thrown);
      const debugging = error.code === 'internal' && process.env.HERMES_LOGGING_LEVEL === 'debug';
      console.error(debugging ? thrown : `hsr: ${plain(error.message)}`);
      process.exitCode = 1;
    }
  }
}
