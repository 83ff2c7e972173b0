import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { configFileOf, configSchema, defaultDataDir } from '@hermes/config';
import { HermesError, messageOf } from '@hermes/errors';
import { decodeText } from '@hermes/skill-format';
import type { Command } from 'commander';
import JSON5 from 'json5';
import { isMap, parseDocument } from 'yaml';
import { counted, notify, print } from '../output.js';

type Entry = Record<string, unknown>;

export function addImportCommand(mcp: Command): void {
  mcp
    .command('import')
    .description("copy the servers of a desktop client's file into the configuration")
    .argument('<file>', 'JSON with "mcpServers", or "servers" as VS Code writes it')
    .addHelpText('after', '\nExample:\n  hsr mcp import ~/.cursor/mcp.json')
    .action((file: string, _options: unknown, command: Command) => {
      const { env } = process;
      const options = command.optsWithGlobals<{ config?: string; dataDir?: string; url?: string }>();
      if (options.url ?? env.HERMES_URL)
        command.error("error: servers are set in the gateway's own configuration, so this takes no --url");
      const dataDir = options.dataDir ?? defaultDataDir(env);
      const target = resolve(
        configFileOf({ file: options.config, dataDir, env }) ?? join(dataDir, 'config.yaml'),
      );
      const added = importServers(readServers(file), target);
      print(
        `Added ${counted(added.length, 'server')} to ${target}${added.length > 0 ? `: ${added.join(', ')}` : ''}`,
      );
      if (added.length > 0)
        notify('"hsr mcp list" tries them. None is trusted until you set "trusted: true" on it.');
    });
}

function readServers(file: string): Record<string, Entry> {
  let servers: unknown;
  try {
    const parsed = JSON5.parse<Entry | null>(decodeText(readFileSync(file)).text);
    servers = parsed?.mcpServers ?? parsed?.servers;
  } catch (error) {
    throw new HermesError('invalid_request', `${file}: ${messageOf(error)}`);
  }
  if (typeof servers === 'object' && servers && !Array.isArray(servers))
    return servers as Record<string, Entry>;
  throw new HermesError('invalid_request', `${file} has no "mcpServers".`);
}

/** Keeps all that the file held, comments too, and overwrites no server. Returns the names added. */
function importServers(servers: Record<string, Entry>, target: string): string[] {
  const exists = existsSync(target);
  const document = parseDocument(exists ? decodeText(readFileSync(target)).text : '');
  const problem =
    document.errors[0]?.message ??
    (document.contents && !isMap(document.contents) && 'expected keys and values');
  if (problem) throw new HermesError('invalid_config', `${target}: ${problem}`);
  const held = (document.toJS() as { mcpServers?: Record<string, Entry> } | null)?.mcpServers ?? {};
  if (Object.keys(held).length === 0) document.set('mcpServers', document.createNode({}));

  const added = Object.keys(servers).filter((name) => {
    const why = whyLeftOut(name, servers[name] as Entry, held);
    if (why) notify(`Left out "${name}": ${why}.`);
    return !why;
  });
  if (added.length === 0) return added;
  for (const name of added) document.setIn(['mcpServers', name], document.createNode(servers[name]));

  const path = exists ? realpathSync(target) : target;
  const text = /\.json$/i.test(path) ? `${JSON.stringify(document, null, 2)}\n` : document.toString();
  mkdirSync(dirname(path), { recursive: true });
  // Entries often hold credentials, so a new file is its owner's alone.
  writeFileSync(`${path}.new`, text, { mode: exists ? statSync(path).mode : 0o600 });
  renameSync(`${path}.new`, path);
  return added;
}

function whyLeftOut(name: string, entry: Entry, held: Record<string, Entry>): string | undefined {
  if (Object.hasOwn(held, name))
    return isDeepStrictEqual(held[name], entry)
      ? 'it is there already'
      : 'the configuration has another of that name';
  const { data, error } = configSchema.shape.mcpServers.safeParse({ [name]: entry });
  if (error)
    return error.issues.map(({ path, message }) => [...path.slice(1), message].join(': ')).join('; ');
  const { command = '', args = [] } = data[name] ?? {};
  const isHsr = [command, ...args].some((word) =>
    /(^|[\\/])(hsr(\.\w+)?|dist[\\/]cli[\\/]main\.js)$/.test(word),
  );
  return isHsr && args.includes('mcp') ? 'it is hsr itself' : undefined;
}
