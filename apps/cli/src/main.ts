#!/usr/bin/env node
import { toHermesError } from '@hermes/errors';
import { Command, CommanderError } from 'commander';
// eslint-disable-next-line @nx/enforce-module-boundaries -- the one package has one version
import packageJson from '../../../package.json' with { type: 'json' };
import { addConversationCommands } from './commands/ask.js';
import { addSessionsCommands } from './commands/sessions.js';
import { addMemoryCommands } from './commands/memory.js';
import { addBatchCommands } from './commands/batch/index.js';
import { addApprovalsCommands } from './commands/approvals.js';
import { addAuditCommands } from './commands/audit.js';
import { addMcpCommands } from './commands/mcp.js';
import { addDoctorCommand } from './commands/doctor/index.js';
import { addInitCommand } from './commands/init.js';
import { addEvalCommand } from './commands/eval.js';
import { addKeysCommand } from './commands/keys.js';
import { addRouteCommand } from './commands/route.js';
import { addServeCommand } from './commands/serve.js';
import { addSkillsCommand } from './commands/skills.js';
import { addStatsCommand } from './commands/stats.js';
import { addStoreCommands } from './commands/store/index.js';
import { addTraceCommand } from './commands/trace.js';
import { addUsageCommand } from './commands/usage.js';
import { plain } from './output.js';
import { addGlobalOptions } from './settings.js';

const program = new Command('hsr')
  .description('Hermes Skill Runtime: an agent with many skills and a small prompt.')
  .version(packageJson.version)
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();
addGlobalOptions(program);
addConversationCommands(program);
addServeCommand(program);
addRouteCommand(program);
addEvalCommand(program);
addStoreCommands(program, addSkillsCommand(program));
addSessionsCommands(program);
addMemoryCommands(program);
addBatchCommands(program);
addApprovalsCommands(program);
addAuditCommands(program);
addMcpCommands(program);
addKeysCommand(program);
addUsageCommand(program);
addStatsCommand(program);
addTraceCommand(program);
addInitCommand(program);
addDoctorCommand(program);

// A reader that has seen enough, as `head` does, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
// Exiting, rather than being killed, clears the temporary folders. Commands that can do better listen too.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(1));
}

try {
  await program.parseAsync();
} catch (thrown) {
  if (thrown instanceof CommanderError) process.exitCode = thrown.exitCode === 0 ? 0 : 2;
  else {
    const error = toHermesError(thrown);
    const debugging = error.code === 'internal' && process.env.HERMES_LOGGING_LEVEL === 'debug';
    console.error(debugging ? thrown : `hsr: ${plain(error.message)}`);
    process.exitCode = 1;
  }
}
