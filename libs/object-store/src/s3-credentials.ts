import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { HermesError } from '@hermes/errors';
import type { ClientOptions } from 'minio';

type Credentials = Pick<ClientOptions, 'accessKey' | 'secretKey' | 'sessionToken' | 'credentialsProvider'>;

/**
 * In the order of AWS's own tools: the environment, a web identity, the shared file, the machine's role.
 * The S3 client has no such chain, and AWS's comes only with its SDK.
 */
export async function findCredentials(env: NodeJS.ProcessEnv, onAws: boolean): Promise<Credentials> {
  const keys = keysIn(env) ?? (env.AWS_WEB_IDENTITY_TOKEN_FILE ? undefined : keysIn(sharedProfile(env)));
  if (keys) return keys;
  // A machine's role means nothing to another server, so it is never asked for on a custom endpoint.
  if (env.AWS_WEB_IDENTITY_TOKEN_FILE || (onAws && env.AWS_EC2_METADATA_DISABLED !== 'true')) {
    const { IamAwsProvider } = await import('minio/dist/esm/IamAwsProvider.mjs');
    // The package declares this class twice, once for each module format.
    return { credentialsProvider: new IamAwsProvider({}) as unknown as Credentials['credentialsProvider'] };
  }
  throw new HermesError(
    'invalid_config',
    'No S3 credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in ~/.aws/credentials.',
  );
}

function keysIn(values: NodeJS.ProcessEnv): Credentials | undefined {
  const { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey } = values;
  return accessKey && secretKey
    ? { accessKey, secretKey, sessionToken: values.AWS_SESSION_TOKEN }
    : undefined;
}

/** The settings of one profile, named as the environment names them. */
function sharedProfile(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const file = env.AWS_SHARED_CREDENTIALS_FILE || join(homedir(), '.aws', 'credentials');
  const sections = existsSync(file) ? readFileSync(file, 'utf8').split(/^\s*\[/m) : [];
  const section = sections.find((text) => text.startsWith(`${env.AWS_PROFILE || 'default'}]`)) ?? '';
  const settings = [...section.matchAll(/^[ \t]*(\w+)[ \t]*=[ \t]*(\S+)/gm)];
  return Object.fromEntries(settings.map(([, name = '', value]) => [name.toUpperCase(), value]));
}
