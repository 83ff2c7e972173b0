import { Command } from 'commander';
// eslint-disable-next-line @nx/enforce-module-boundaries -- the one package has one version
import packageJson from '../../../package.json' with { type: 'json' };
import { addConversationCommands } from './commands/ask.js';
import { addGlobalOptions } from './settings.js';

/** The commands that it has. A person waits for these, so they do not load the others. */
export const BARE_COMMANDS = ['ask', 'chat', 'start'];

export function createBareProgram(): Command {
  const program = new Command('hsr')
    .description('Hermes Skill Runtime: an agent with many skills and a small prompt.')
    .version(packageJson.version)
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nExample:\n  hsr ask "what time is it in Tokyo?"')
    .exitOverride();
  addGlobalOptions(program);
  addConversationCommands(program);
  return program;
}
