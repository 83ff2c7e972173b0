import { execFile } from 'node:child_process';
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findLauncher } from './programs.js';
import { freePort, HOST, startServer } from './server-process.js';

export interface Kubernetes {
  /** Runs `kubectl` or `helm` against it, and returns the standard output. */
  run(command: string[], input?: string): Promise<string>;
  stop(): Promise<void>;
}

/** A real API server over etcd. It checks and stores objects; with no controller or kubelet, no pod ever runs. */
export async function startKubernetes(): Promise<Kubernetes> {
  const [port, clientPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const [clientUrl, peerUrl] = [`http://${HOST}:${clientPort}`, `http://${HOST}:${peerPort}`];
  const etcd = await startServer('kubernetes', {
    port: clientPort,
    command: (folder) => [
      ...[
        'etcd',
        `--data-dir=${folder}/data`,
        `--listen-client-urls=${clientUrl}`,
        `--advertise-client-urls=${clientUrl}`,
      ],
      ...[
        `--listen-peer-urls=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
        `--initial-cluster=default=${peerUrl}`,
      ],
    ],
    ready: () => fetch(`${clientUrl}/health`),
  });

  let home = '';
  async function run(command: string[], input = ''): Promise<string> {
    const launch = (await findLauncher('kubernetes'))?.(command, home, {
      HOME: home,
      KUBECONFIG: join(home, 'kubeconfig'),
    });
    const running = promisify(execFile)(launch?.file ?? '', launch?.args, {
      env: launch?.env,
      maxBuffer: 2 ** 24,
    });
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout;
  }
  const server = await startServer('kubernetes', {
    port,
    command(folder) {
      writeCredentials((home = folder), port);
      return [
        ...[
          'kube-apiserver',
          `--etcd-servers=${clientUrl}`,
          `--bind-address=${HOST}`,
          `--advertise-address=${HOST}`,
          `--secure-port=${port}`,
        ],
        ...[
          '--endpoint-reconciler-type=none',
          '--cert-dir=certs',
          '--token-auth-file=tokens.csv',
          '--authorization-mode=RBAC',
        ],
        ...[
          '--service-account-key-file=sa.key',
          '--service-account-signing-key-file=sa.key',
          `--service-account-issuer=https://${HOST}:${port}`,
        ],
        ...['--service-cluster-ip-range=10.96.0.0/24', '--disable-admission-plugins=ServiceAccount'],
      ];
    },
    ready: () => run(['kubectl', 'get', '--raw', '/readyz']),
  }).catch(async (error: unknown) => {
    await etcd.stop();
    throw error;
  });
  return { run, stop: () => server.stop().then(() => etcd.stop()) };
}

function writeCredentials(folder: string, port: number): void {
  const token = randomBytes(16).toString('hex');
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const cluster = {
    server: `https://${HOST}:${port}`,
    'certificate-authority': join(folder, 'certs/apiserver.crt'),
  };
  const kubeconfig = {
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  writeFileSync(join(folder, 'sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(join(folder, 'tokens.csv'), `${token},admin,1,system:masters\n`);
  writeFileSync(join(folder, 'kubeconfig'), JSON.stringify(kubeconfig), { mode: 0o600 });
}
