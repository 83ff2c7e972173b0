import { Command } from 'commander';
// eslint-disable-next-line @nx/enforce-module-boundaries -- the one package has one version
import packageJson from '../../../package.json' with { type: 'json' };
import { addApprovalsCommands } from './commands/approvals.js';
import { addConversationCommands } from './commands/ask.js';
import { addAuditCommands } from './commands/audit.js';
import { addBatchCommands } from './commands/batch/index.js';
import { addDoctorCommand } from './commands/doctor/index.js';
import { addEvalCommand } from './commands/eval.js';
import { addInitCommand } from './commands/init.js';
import { addKeysCommand } from './commands/keys.js';
import { addMcpCommands } from './commands/mcp.js';
import { addMemoryCommands } from './commands/memory.js';
import { addRouteCommand } from './commands/route.js';
import { addServeCommand } from './commands/serve.js';
import { addSessionsCommands } from './commands/sessions.js';
import { addSkillsCommand } from './commands/skills.js';
import { addStatsCommand } from './commands/stats.js';
import { addStoreCommands } from './commands/store/index.js';
import { addTraceCommand } from './commands/trace.js';
import { addUsageCommand } from './commands/usage.js';
import { addGlobalOptions } from './settings.js';

export function createProgram(): Command {
  const program = new Command('hsr')
    .description('Hermes Skill Runtime: an agent with many skills and a small prompt.')
    .version(packageJson.version)
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', '\nExample:\n  hsr ask "what time is it in Tokyo?"')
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
  return program;
}
