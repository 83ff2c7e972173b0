import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '@hermes/errors';
import { lock } from 'proper-lockfile';

export const SERVERS = {
  redis: { program: 'redis-server', version: '--version', conda: 'redis-server', image: 'redis:8' },
  minio: { program: 'minio', version: '--version', conda: 'minio-server', image: 'chainguard/minio' },
  seaweedfs: { program: 'weed', version: 'version', conda: 'seaweedfs', image: 'chrislusf/seaweedfs:4.18' },
  memcached: { program: 'memcached', version: '--version', conda: 'memcached', image: 'memcached:1.6' },
  postgres: { program: 'initdb', version: '--version', conda: 'postgresql', image: 'postgres:17' },
  kubernetes: {
    program: 'kube-apiserver',
    version: '--version',
    conda: 'kubernetes-server etcd kubernetes-helm kubernetes-client docker-compose',
    image: '',
  },
} as const;

export type ServerName = keyof typeof SERVERS;

/** A process to spawn. */
export interface Launch {
  file: string;
  args: string[];
  env: NodeJS.ProcessEnv;
  uid?: number;
  gid?: number;
}

/** Says how to run one of a server's programs, which may write only to `folder`. */
export type Launcher = (command: string[], folder: string, env?: Record<string, string>) => Launch;

const INSTALL_FOLDER = resolve(import.meta.dirname, '../../../.cache/services');
const NOBODY = 65534;
const INSTALL_MS = 300_000;

const exec = promisify(execFile);
const launchers = new Map<ServerName, Promise<Launcher | undefined>>();

/** Whether the server can be started here. It is installed if it has to be. */
export async function haveServer(name: ServerName): Promise<boolean> {
  return (await findLauncher(name)) !== undefined;
}

export function findLauncher(name: ServerName): Promise<Launcher | undefined> {
  if (!launchers.has(name)) launchers.set(name, search(name));
  return launchers.get(name) as Promise<Launcher | undefined>;
}

/** PostgreSQL and memcached refuse to run as root. */
export function userFor(name: ServerName): { uid?: number; gid?: number } {
  const refusesRoot = name === 'postgres' || name === 'memcached';
  return refusesRoot && process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
}

async function search(name: ServerName): Promise<Launcher | undefined> {
  const onPath = native(name, '');
  if (await works(name, onPath)) return onPath;
  const installed = native(name, join(INSTALL_FOLDER, name, 'bin'));
  if ((await install(name)) && (await works(name, installed))) return installed;
  const haveEngine = SERVERS[name].image !== '' && (await succeeds('docker', ['info'], 5000));
  if (haveEngine && (await succeeds('docker', ['pull', SERVERS[name].image], INSTALL_MS)))
    return docker(name);
  return undefined;
}

function native(name: ServerName, bin: string): Launcher {
  return ([program = '', ...args], _folder, env) => ({
    file: join(bin, program),
    args,
    env: { PATH: process.env.PATH, ...env },
    ...userFor(name),
  });
}

/** With the host's network and the same paths, a container takes the same arguments as a process. */
function docker(name: ServerName): Launcher {
  const { uid = process.getuid?.(), gid = process.getgid?.() } = userFor(name);
  return ([program = '', ...args], folder, env = {}) => ({
    file: 'docker',
    args: [
      ...['run', '--rm', '--network=host', `--user=${uid}:${gid}`, `--entrypoint=${program}`],
      ...[`--volume=${folder}:${folder}`, '--volume=/etc/passwd:/etc/passwd:ro', `--workdir=${folder}`],
      ...Object.entries(env).map(([key, value]) => `--env=${key}=${value}`),
      SERVERS[name].image,
      ...args,
    ],
    env: process.env,
  });
}

async function works(name: ServerName, launcher: Launcher): Promise<boolean> {
  const { file, args, ...options } = launcher([SERVERS[name].program, SERVERS[name].version], '/');
  return succeeds(file, args, 30_000, { ...options, cwd: '/' });
}

async function succeeds(file: string, args: string[], timeout: number, options = {}): Promise<boolean> {
  try {
    await exec(file, args, { ...options, timeout });
    return true;
  } catch {
    return false;
  }
}

async function install(name: ServerName): Promise<boolean> {
  const prefix = join(INSTALL_FOLDER, name);
  // Made last, so that an install that was cut short is done again.
  const done = join(prefix, '.installed');
  if (existsSync(done)) return true;
  const conda = await findConda();
  if (!conda) return false;

  mkdirSync(INSTALL_FOLDER, { recursive: true });
  // Test files run in parallel, and all of the installs share one package cache.
  const release = await lock(INSTALL_FOLDER, { retries: { retries: 3000, factor: 1, minTimeout: 200 } });
  try {
    if (existsSync(done)) return true;
    rmSync(prefix, { recursive: true, force: true });
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await exec(
      conda,
      ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...SERVERS[name].conda.split(' ')],
      {
        timeout: INSTALL_MS,
        env: {
          ...process.env,
          CONDA_PKGS_DIRS: join(INSTALL_FOLDER, 'packages'),
          // With no network, give up in seconds.
          ...{ MAMBA_REMOTE_MAX_RETRIES: '0', CONDA_REMOTE_MAX_RETRIES: '0' },
        },
      },
    );
    mkdirSync(done);
    return true;
  } catch (error) {
    console.error(`${name} could not be installed from conda-forge: ${messageOf(error).trim()}`);
    return false;
  } finally {
    await release();
  }
}

async function findConda(): Promise<string | undefined> {
  for (const program of ['micromamba', 'mamba', 'conda']) {
    if (await succeeds(program, ['--version'], 30_000)) return program;
  }
  return undefined;
}
