import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { messageOf } from '@hermes/errors';
import { runCommand } from './command.js';
import { environmentOf, INSIDE, mountsOf, SHM_BYTES, TMP_BYTES, withBridge } from './inside.js';
import { locate } from './programs.js';
import type { Kind, Launch, Limits, Runner, Spawned, View } from './runner.js';
import { NOBODY, sandboxUser, type Scratch } from './scratch.js';

export interface ContainerOptions {
  image?: string;
  engine?: string;
  /** The probe runs under them, as an engine may be unable to apply them. */
  limits?: Limits;
}

const PATH = '/usr/local/bin:/usr/bin:/bin';
/** An engine passes on three descriptors only. */
const AS_HOST = ['sh', '-c', 'exec "$@" 3<&0 4>&1 </dev/null >&2', 'sh'];
const LIST_PROGRAMS = `node --version && { python3 --version; ls ${PATH.replaceAll(':', ' ')}; true; }`;
const ENGINE_TIMEOUT_MS = 60_000;

/** One Docker or Podman container for each sandbox. The engine enforces memory and processes. */
export class Container implements Runner {
  readonly name = 'container';
  interpreters = '';
  private programs = new Set<string>();

  /** Starts a real container. Throws with the cause if no engine can. */
  static async probe(scratch: Scratch, { image, engine, limits }: ContainerOptions): Promise<Container> {
    if (!image) throw new Error('skills.container.image names no image to run containers from');
    const problems: string[] = [];
    for (const program of engine
      ? [engine]
      : [...locate('docker').slice(0, 1), ...locate('podman').slice(0, 1)]) {
      try {
        const { stdout: version } = await promisify(execFile)(program, ['--version'], {
          timeout: ENGINE_TIMEOUT_MS,
        });
        const runner = new Container(program, image, /podman/i.test(version), scratch.hosts);
        const folder = await scratch.newFolder();
        const { exitCode, stdout, stderr } = await runCommand(runner, ['sh', '-c', LIST_PROGRAMS], {
          launch: { skillFolder: folder, workFolder: folder, startIn: 'work', limits },
          signal: AbortSignal.timeout(ENGINE_TIMEOUT_MS),
        });
        if (exitCode !== 0) throw new Error(stderr.trim());
        runner.programs = new Set(stdout.split('\n'));
        runner.interpreters = [image, ...stdout.split('\n', 2)].join(' ');
        return runner;
      } catch (error) {
        problems.push(`${program} cannot run ${image}: ${messageOf(error)}`);
      }
    }
    throw new Error(problems.join('; ') || 'neither Docker nor Podman is installed');
  }

  private constructor(
    private readonly engine: string,
    private readonly image: string,
    private readonly isPodman: boolean,
    private readonly hosts: string,
  ) {}

  view(): View {
    return INSIDE;
  }

  spawn(argv: string[], launch: Launch, kind: Kind): Spawned {
    const name = `hsr-${randomUUID()}`;
    const [program = '', ...words] = [...(kind === 'host' ? AS_HOST : []), ...withBridge(argv, launch, kind)];
    const mounts = [{ from: this.hosts, to: INSIDE.hosts, writable: false }, ...mountsOf(launch)];
    const settings = Object.entries({ ...environmentOf(INSIDE, launch, PATH), HOME: '/tmp' });
    const args = [
      ...['run', '--rm', '--interactive', '--name', name, '--pull', 'never', '--log-driver', 'none'],
      ...['--network', 'none', '--read-only', '--cap-drop', 'ALL', '--security-opt', 'no-new-privileges'],
      ...['--tmpfs', `/tmp:exec,mode=1777,size=${TMP_BYTES}`, '--shm-size', String(SHM_BYTES)],
      // Podman would add writable folders of no size, and the runtime's own proxy settings.
      ...(this.isPodman ? ['--read-only-tmpfs=false', '--http-proxy=false'] : []),
      // An engine's own defaults can be more than the machine allows. The second is for all sandboxes together.
      ...['--ulimit', 'nofile=4096:4096', '--ulimit', 'nproc=16384:16384'],
      ...this.userArguments(),
      ...(launch.limits ? limitArguments(launch.limits) : []),
      ...mounts.flatMap(({ from, to, writable }) => ['--volume', `${from}:${to}:${writable ? 'rw' : 'ro'}`]),
      // A name alone takes its value from the client's environment.
      ...[...Object.keys(launch.env ?? {}), ...settings.map((pair) => pair.join('='))].flatMap((item) => [
        '--env',
        item,
      ]),
      ...['--workdir', INSIDE[launch.startIn], `--entrypoint=${program}`, this.image, ...words],
    ];
    const child = spawn(this.engine, args, { env: { ...process.env, ...launch.env }, detached: true });
    const remove = async (): Promise<void> => {
      const now = this.isPodman ? ['--time', '0'] : [];
      await promisify(execFile)(this.engine, ['rm', '--force', ...now, name], {
        timeout: ENGINE_TIMEOUT_MS,
      }).catch(() => {});
    };
    return { child, container: { remove } };
  }

  has(program: string): boolean {
    return this.programs.has(program);
  }

  /** The user who owns the mounted folders. */
  private userArguments(): string[] {
    const { uid, gid } = sandboxUser ?? {
      uid: process.getuid?.() ?? NOBODY,
      gid: process.getgid?.() ?? NOBODY,
    };
    return ['--user', `${uid}:${gid}`, ...(this.isPodman && !sandboxUser ? ['--userns', 'keep-id'] : [])];
  }
}

function limitArguments({ memoryBytes, processes, diskBytes }: Limits): string[] {
  return [
    ...[
      '--memory',
      String(memoryBytes),
      '--memory-swap',
      String(memoryBytes),
      '--pids-limit',
      String(processes),
    ],
    ...['--ulimit', 'core=0', '--ulimit', `fsize=${2 * diskBytes}`],
  ];
}
