import type http from 'node:http';
import { HermesError } from '@hermes/errors';
import type { Client, ClientOptions } from 'minio';
import { findCredentials } from './s3-credentials.js';

export interface S3StoreOptions {
  /** The URL of any S3 server, which is then addressed by path. Left out for AWS. */
  endpoint?: string;
  bucket: string;
  /** Whether `watch` follows the server's event stream. It is harmless where there is none. Default true. */
  notifications?: boolean;
  /** Where the AWS_* variables are read. Default: this process's environment. */
  env?: NodeJS.ProcessEnv;
}

/** A request fails after this long with no bytes moving. MinIO pings an idle listener well within it. */
const SILENCE_MS = 30_000;
/** The most that S3 takes in one request. Some servers ignore the condition of a write made in parts. */
const SINGLE_PUT_BYTES = 5 * 2 ** 30;

export function parseEndpoint(endpoint: string | undefined): URL {
  const text = endpoint || 'https://s3.amazonaws.com';
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.pathname === '/') return url;
  const example = 'such as http://127.0.0.1:9000';
  throw new HermesError(
    'invalid_config',
    `The S3 endpoint must be a URL with no path, ${example}, not "${text}".`,
  );
}

export async function connect(options: S3StoreOptions, agent: http.Agent): Promise<Client> {
  const { endpoint, bucket, env = process.env } = options;
  const url = parseEndpoint(endpoint);
  const onAws = url.hostname.endsWith('.amazonaws.com');
  const { Client } = await import('minio');
  const client = new Client({
    endPoint: url.hostname,
    port: Number(url.port),
    useSSL: url.protocol === 'https:',
    pathStyle: Boolean(endpoint) || bucket.includes('.'),
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION,
    partSize: SINGLE_PUT_BYTES,
    transport: transport(url, agent),
    // Its retries would repeat a conditional write that may have been made.
    retryOptions: { disableRetry: true },
    ...(await findCredentials(env, onAws)),
  });
  if (!onAws) await makeBucketIfMissing(client, bucket);
  // Left unset, the client asks for the region again after every missing key.
  client.region ??= await client.getBucketRegionAsync(bucket);
  return client;
}

export function codeOf(error: unknown): string {
  return (error as { code?: string }).code ?? '';
}

async function makeBucketIfMissing(client: Client, bucket: string): Promise<void> {
  try {
    if (!(await client.bucketExists(bucket))) await client.makeBucket(bucket);
  } catch (error) {
    // A key that is fenced to one team's prefix may not ask about the bucket.
    if (!/^(AccessDenied|BucketAlready)/.test(codeOf(error))) throw error;
  }
}

function transport(url: URL, agent: http.Agent): ClientOptions['transport'] {
  const send = httpFor(url).request;
  function request(options: http.RequestOptions, respond: (response: http.IncomingMessage) => void) {
    // MinIO drops the connection after it refuses a condition, which would fail the next request on it.
    const conditional = Object.keys(options.headers ?? {}).some((name) => /^if-/i.test(name));
    const sent = send({ ...options, agent: conditional ? false : agent, timeout: SILENCE_MS }, respond);
    return sent.on('timeout', () => sent.destroy(new Error(`no reply for ${SILENCE_MS / 1000} seconds`)));
  }
  return { request: request as typeof http.request };
}

/** Not imported, as every command would load TLS for a store that few of them use. */
export function httpFor({ protocol }: URL): Pick<typeof http, 'Agent' | 'request'> {
  return protocol === 'https:'
    ? process.getBuiltinModule('node:https')
    : process.getBuiltinModule('node:http');
}
