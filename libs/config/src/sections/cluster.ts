import * as z from 'zod';
import { count, names, path, seconds, section } from '../values.js';

const port = z.int().min(0).max(65535);
const replicas = (of: string): ReturnType<typeof names> =>
  names().describe(
    `Where the ${of} are: each "host:port", whose every DNS record is a replica, or "file:PATH" with one a line.`,
  );

/** But for `drain_seconds`, read only by an app that runs alone. */
export const cluster = section({
  host: z.string().min(1).default('127.0.0.1').describe('The address of the gRPC and probe ports.'),
  port: port.default(8325).describe('The gRPC port of a planner, executor or index builder.'),
  probe_port: port.default(8326).describe('Their port for /healthz, /readyz and /metrics.'),
  planners: replicas('planners'),
  executors: replicas('executors'),
  index_builders: replicas('index builders'),
  team_executors: z
    .record(
      z.string(),
      z.strictObject({ addresses: z.array(z.string()).min(1), token_env: z.string().min(1) }),
    )
    .default({})
    .describe(
      'Executors that serve one team alone, by team: their `addresses`, and in `token_env` the variable with their token.',
    ),
  token_env: z
    .string()
    .min(1)
    .default('HERMES_CLUSTER_TOKEN')
    .describe('The variable with the token that this app demands, and shows to others.'),
  executor_token_env: z
    .string()
    .min(1)
    .default('HERMES_EXECUTOR_TOKEN')
    .describe(
      'The variable with the token to show to executors instead, so that they need not hold one that opens the other apps.',
    ),
  tls: section({
    ca: path.describe('With `cert` and `key`, turns on mutual TLS: the authority that signs every app.'),
    cert: path.describe("This app's certificate, for the names that others reach it by."),
    key: path.describe('Its private key.'),
  }),
  max_calls: count(1000).describe(
    'The most calls that this replica works on at once. More go to another, or are refused.',
  ),
  drain_seconds: seconds(25).describe('How long running work may go on after SIGTERM, in hsr serve too.'),
});
