import type { ApiKey } from '@hermes/proto';
import type { Command } from 'commander';
import { connect } from '../connect.js';
import { notify, print, printJson, printTable } from '../output.js';

function asJson({ id, caller, createdAt, createdBy, revokedAt }: ApiKey): object {
  const { team, user, roles } = caller ?? {};
  return {
    id,
    team,
    user,
    roles,
    created_at: createdAt,
    created_by: createdBy,
    revoked_at: revokedAt || null,
  };
}

export function addKeysCommand(program: Command): void {
  const keys = program
    .command('keys')
    .description('manage API keys; once one exists, the gateway requires them');
  keys
    .command('create')
    .description('make a key, and print it this once')
    .requiredOption('--user <name>', 'who it is for')
    .option('--team <name>', 'their team', 'default')
    .option(
      '--roles, --role <names>',
      '"publisher" or "admin", separated by commas; with neither, a key can only use skills',
      (names, earlier: string[] = []) => [
        ...earlier,
        ...names
          .split(',')
          .map((name) => name.trim())
          .filter(Boolean),
      ],
    )
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  hsr keys create --user ci --team search --role publisher')
    .action(
      async (
        { user, team, role, json }: { user: string; team: string; role?: string[]; json?: boolean },
        command: Command,
      ) => {
        const { key, secret } = await connect(command, (to) =>
          to.keys.createKey({ caller: { user, team, roles: role } }, to.call),
        );
        for (const name of role?.filter((given) => !['publisher', 'admin'].includes(given)) ?? []) {
          notify(`The role "${name}" grants nothing; the roles that do are publisher and admin.`);
        }
        notify(`Made key ${key?.id}. Keep its secret now: only a hash is stored.`);
        if (json && key) printJson({ ...asJson(key), key: secret });
        else print(secret);
      },
    );

  keys
    .command('list')
    .description('list the keys, without their secrets')
    .option('--json', 'print JSON')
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
    .description('stop a key from working, at once')
    .argument('<id>', 'as "hsr keys list" shows it')
    .action(async (id: string, _options: unknown, command: Command) => {
      await connect(command, (to) => to.keys.revokeKey({ id }, to.call));
      print(`Revoked ${id}.`);
    });
}
