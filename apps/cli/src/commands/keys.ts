import type { ApiKey } from '@hermes/proto';
import { InvalidArgumentError, type Command } from 'commander';
import { connect } from '../connect.js';
import { notify, print, printJson, printTable, wholeNumber } from '../output.js';

interface CreateOptions {
  user: string;
  team: string;
  role?: string[];
  allow?: string[];
  shared?: boolean;
  requestsPerMinute?: number;
  tokensPerDay?: number;
  json?: boolean;
}

/** An empty list is refused, as an empty allow-list would allow everything. */
function commaList(text: string, earlier: string[] = []): string[] {
  const names = text
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  if (names.length === 0) throw new InvalidArgumentError('It must name at least one.');
  return [...earlier, ...names];
}

function asJson({ id, caller, createdAt, createdBy, revokedAt }: ApiKey): object {
  const { team, user, roles, shared, allowedSkills, requestsPerMinute, tokensPerDay } = caller ?? {};
  return {
    id,
    team,
    user,
    roles,
    shared,
    allowed_skills: allowedSkills,
    requests_per_minute: requestsPerMinute || null,
    tokens_per_day: tokensPerDay || null,
    created_at: createdAt,
    created_by: createdBy,
    revoked_at: revokedAt || null,
  };
}

export function addKeysCommand(program: Command): void {
  const keys = program
    .command('keys')
    .description('manage API keys; once one exists, the gateway requires them')
    .addHelpText('after', '\nExample:\n  hsr keys create --team search --user ci');
  keys
    .command('create')
    .description('make a key, and print it this once')
    .requiredOption('--user <name>', 'who it is for')
    .option('--team <name>', 'their team', 'default')
    .option(
      '--role <names>',
      '"publisher" or "admin", separated by commas; with neither, a key can only use skills',
      commaList,
    )
    .option(
      '--allow <ids>',
      'the only skills that it may use, separated by commas; * stands for any text',
      commaList,
    )
    .option('--shared', 'it serves many people, as the key of a chat front end does')
    .option('--requests-per-minute <n>', 'in place of the configured limit', wholeNumber(1, 1e9))
    .option('--tokens-per-day <n>', 'in place of the configured quota', wholeNumber(1, 1e15))
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr keys create --user ci --team search --role publisher')
    .action(async ({ role, allow, json, ...holder }: CreateOptions, command: Command) => {
      const { key, secret } = await connect(command, (to) =>
        to.keys.createKey({ caller: { ...holder, roles: role, allowedSkills: allow } }, to.call),
      );
      for (const name of role?.filter((given) => !['publisher', 'admin'].includes(given)) ?? []) {
        notify(`The role "${name}" grants nothing; the roles that do are publisher and admin.`);
      }
      notify(`Made key ${key?.id}. Keep its secret now: only a hash is stored.`);
      if (json && key) printJson({ ...asJson(key), key: secret });
      else print(secret);
    });

  keys
    .command('list')
    .description('list the keys, without their secrets')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr keys list')
    .action(async ({ json }: { json?: boolean }, command: Command) => {
      const { keys: all } = await connect(command, (to) => to.keys.listKeys({}, to.call));
      if (json) return printJson(all.map(asJson));
      const rows = all.map(({ id, caller, createdAt, revokedAt }) => [
        ...[id, caller?.team ?? '', caller?.user ?? '', caller?.roles.join(',') ?? ''],
        ...[createdAt.slice(0, 10), revokedAt.slice(0, 10)],
      ]);
      printTable([['ID', 'TEAM', 'USER', 'ROLES', 'CREATED', 'REVOKED'], ...rows]);
    });

  keys
    .command('revoke')
    .description('stop a key from working')
    .argument('<id>', 'as "hsr keys list" shows it')
    .addHelpText('after', '\nExample:\n  hsr keys revoke 5b1e0c9a77d2')
    .action(async (id: string, _options: unknown, command: Command) => {
      await connect(command, (to) => to.keys.revokeKey({ id }, to.call));
      print(`Revoked ${id}.`);
    });
}
