import { approvalAsJson } from '@hermes/approvals';
import { ApprovalService, type Approval } from '@hermes/proto';
import type { Command } from 'commander';
import { counted, notify, print, printJson, wholeNumber } from '../output.js';
import { withService } from './with-service.js';

/** Not a table, which would cut the arguments short. */
function describe({ id, team, user, skillId, skillHash, argumentsJson, expiresAt }: Approval): string {
  const until = `${new Date(expiresAt).toISOString().slice(0, 16)}Z`;
  return `${id}  ${skillId}@${skillHash.slice(0, 12)}  for ${team}/${user}, until ${until}\n  ${argumentsJson}`;
}

export function addApprovalsCommands(program: Command): void {
  const approvals = program
    .command('approvals')
    .description('see and decide the calls that wait for a person')
    .addHelpText('after', '\nExample:\n  hsr approvals list');
  approvals
    .command('list')
    .description("list the calls that wait, oldest first: your own, or everyone's for an admin")
    .option('--batch <id>', 'only those of this batch')
    .option('--limit <n>', 'the most to list', wholeNumber(1, 1000), 100)
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr approvals list')
    .action(async (options: { batch?: string; limit: number; json?: boolean }, command: Command) => {
      const { approvals: found, hasMore } = await withService(command, ApprovalService, (service, call) =>
        service.listApprovals({ batchId: options.batch, limit: options.limit }, call),
      );
      if (hasMore) notify(`More wait than these ${found.length}; raise --limit.`);
      if (options.json) return printJson(found.map(approvalAsJson));
      if (found.length === 0) notify('No call waits for approval.');
      for (const approval of found) print(describe(approval));
    });

  for (const [verb, done, description] of [
    ['approve', 'Approved', 'let a call run, once, when it is made again or its conversation goes on'],
    ['deny', 'Denied', 'refuse a call, or take back an approval that has not been used'],
  ] as const) {
    approvals
      .command(verb)
      .description(description)
      .argument('[ids...]', 'as "hsr approvals list" shows them')
      .option('--batch <id>', 'all that wait in this batch')
      .addHelpText('after', `\nExample:\n  hsr approvals ${verb} 3f9c2a7be41d0856`)
      .action(async (ids: string[], { batch }: { batch?: string }, command: Command) => {
        if (ids.length > 0 === Boolean(batch)) command.error('error: give either ids or --batch');
        const answer = { ids, batchId: batch, approve: verb === 'approve', via: 'cli' };
        const { decided, approvals: named } = await withService(command, ApprovalService, (service, call) =>
          service.decide(answer, call),
        );
        if (batch) print(`${done} ${counted(decided, 'call')}.`);
        for (const approval of named) print(`${done} ${describe(approval)}`);
        if (answer.approve && named.some(({ batchId }) => !batchId))
          notify('Nothing has run yet: make the same call again, or answer "yes" in its conversation.');
      });
  }
}
