import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { count, seconds, text } from '../values.js';

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const words = z.record(z.string(), word).default({});

const keys = {
  command: text.describe('The program of a stdio server.'),
  args: z.array(word).default([]).describe('Its arguments.'),
  env: words.describe("Its environment; ${NAME} in a value is read from the runtime's."),
  cwd: text.describe('Its working folder.'),
  url: text.describe('The address of a streamable HTTP server.'),
  headers: words.describe('Sent with each request; ${NAME} in a value is read from the environment.'),
  type: text.describe('"sse" for a server on the older HTTP transport; any other value changes nothing.'),
  disabled: z.boolean().default(false).describe('Leaves the server out.'),
  trusted: z.boolean().default(false).describe("Lets the annotations of its tools set each one's effect."),
  teams: z.array(z.string().min(1)).default(['*']).describe('The teams that may use it; "*" is all.'),
  timeout_ms: z
    .int()
    .min(1)
    .max(86_400_000)
    .default(60_000)
    .describe('How long a call may take, a start included.'),
  poll_seconds: seconds(60).describe('How often a connected server is asked for its tools.'),
  cache_seconds: count(0, 0).describe(
    "How long a read-only tool's result is kept for its caller; any other call to the server ends that.",
  ),
};

/** Desktop clients add keys of their own, which are ignored. But a misspelt `teams` must not open a server to all. */
const server = z.looseObject(keys).superRefine((entry, context) => {
  const refuse = (message: string): void => context.addIssue({ code: 'custom', message });
  if (!entry.disabled && !entry.command === !entry.url) refuse('give either "command" or "url"');
  if (entry.url && !/^(https?:\/\/|\$\{)/i.test(entry.url))
    refuse('"url" must begin with http:// or https://');
  for (const name of Object.keys(entry).filter((given) => !Object.hasOwn(keys, given))) {
    const meant = Object.keys(keys).find((known) => distance(name.toLowerCase(), known) <= 1);
    if (meant) refuse(`unknown key "${name}"; did you mean "${meant}"?`);
  }
});

export const mcpServers = z
  .record(z.string().min(1), server)
  .default({})
  .describe('MCP servers by name, as desktop clients write them; their tools become skills.');
