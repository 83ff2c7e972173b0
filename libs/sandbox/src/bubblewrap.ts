import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { release } from 'node:os';
import { promisify } from 'node:util';
import { interpreterArguments, nodeArguments, SYSTEM_FOLDERS } from './bubblewrap-interpreters.js';
import { runCommand } from './command.js';
import { findPythons, locate, type Interpreter } from './programs.js';
import { environmentOf, INSIDE, mountsOf, SHM_BYTES, TMP_BYTES, withBridge } from './inside.js';
import {
  pipesFor,
  type Kind,
  type Launch,
  type Limits,
  type Runner,
  type Spawned,
  type View,
} from './runner.js';
import { recallProbe, rememberProbe, type Findings } from './remembered-probe.js';
import { NOBODY, sandboxUser, type Scratch } from './scratch.js';
import { SpareHost } from './spare-host.js';

const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin';
/** The little of /etc that ordinary programs need to start. */
const SYSTEM_SETTINGS = ['/etc/alternatives', '/etc/ld.so.cache', '/etc/fonts'];
const CERTIFICATES = [
  '/etc/ssl/certs',
  '/etc/ssl/cert.pem',
  '/etc/ca-certificates',
  '/etc/pki/tls/certs',
  '/etc/pki/ca-trust',
];
/** Runtimes reserve much that they never touch: Node 24 does not start in less than 640 MiB. */
const RESERVED_BYTES = 1024 * 1024 * 1024;
const SPARE_PROCESSES = 16;

export class Bubblewrap implements Runner {
  readonly name = 'bubblewrap';
  private readonly program: string;
  private readonly fixedArguments: string[];
  private readonly prlimit = locate('prlimit', SYSTEM_PATH)[0];
  private readonly scratch: Scratch;
  private spare: SpareHost | undefined;
  private python: Interpreter | undefined;

  /**
   * Starts a real sandbox, as being installed says little. Throws with the cause if that fails.
   * With a `dataDir`, an earlier success that is noted there will do.
   */
  static async probe(scratch: Scratch, dataDir?: string): Promise<Bubblewrap> {
    if (process.platform !== 'linux') throw new Error('bubblewrap runs only on Linux');
    const [program] = locate('bwrap');
    if (!program) throw new Error('bubblewrap is not installed');
    const recalled = dataDir && recallProbe(dataDir);
    if (recalled) return new Bubblewrap(program, recalled, scratch);

    const { stdout: help } = await promisify(execFile)(program, ['--help']);
    const options = ['--disable-userns', '--size'].filter((option) => help.includes(`${option} `));
    const runner = new Bubblewrap(program, { options }, scratch);
    const folder = await scratch.newFolder();
    const attempt = (...argv: string[]): ReturnType<typeof runCommand> =>
      runCommand(runner, argv, {
        launch: { skillFolder: folder, workFolder: folder, startIn: 'work' },
        signal: AbortSignal.timeout(20_000),
      });
    const { exitCode, stderr } = await attempt('node', '--version');
    if (exitCode !== 0) throw new Error(`bubblewrap cannot start a sandbox here: ${stderr.trim()}`);
    for await (const python of findPythons(sandboxUser)) {
      runner.python = python;
      if ((await attempt('python3', '-I', '-S', '-c', '')).exitCode === 0) break;
      runner.python = undefined;
    }
    // A Python that is there and did not answer may do so next time.
    if (dataDir && (runner.python ?? locate('python3').length === 0))
      rememberProbe(dataDir, { options, python: runner.python });
    return runner;
  }

  private constructor(program: string, { options, python }: Findings, scratch: Scratch) {
    const ifSupported = (...flag: string[]): string[] => (options.includes(flag[0] ?? '') ? flag : []);
    this.python = python;
    this.program = program;
    this.scratch = scratch;
    this.fixedArguments = [
      ...['--unshare-all', '--unshare-user', ...ifSupported('--disable-userns'), '--cap-drop', 'ALL'],
      ...['--uid', String(NOBODY), '--gid', String(NOBODY), '--hostname', 'skill'],
      ...['--die-with-parent', '--new-session', '--proc', '/proc', '--dev', '/dev'],
      ...[...ifSupported('--size', String(TMP_BYTES)), '--tmpfs', '/tmp'],
      // /dev is memory too, and has no size.
      ...[...ifSupported('--size', String(SHM_BYTES)), '--tmpfs', '/dev/shm', '--remount-ro', '/dev'],
      ...SYSTEM_FOLDERS.filter((folder) => existsSync(folder)).flatMap((folder) =>
        lstatSync(folder).isSymbolicLink()
          ? ['--symlink', readlinkSync(folder), folder]
          : ['--ro-bind', folder, folder],
      ),
      ...SYSTEM_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
      ...['--ro-bind', scratch.hosts, INSIDE.hosts],
      ...nodeArguments(scratch),
    ];
  }

  get interpreters(): string {
    return `${this.name} ${process.version} ${this.python?.executable}`;
  }

  view(): View {
    return INSIDE;
  }

  spawn(argv: string[], launch: Launch, kind: Kind): Spawned {
    const spare = kind === 'host' ? this.spare?.take(argv, launch) : undefined;
    return { child: spare ?? this.start(argv, launch, kind) };
  }

  startSpare(limits: Limits): SpareHost {
    const anywhere = { skillFolder: '', workFolder: '', startIn: 'skill' } as const;
    return (this.spare = new SpareHost(
      this.scratch,
      limits,
      (argv, launch) => this.start(argv, launch, 'host'),
      (launch) => JSON.stringify(this.commandFor([], { ...launch, ...anywhere }, 'host')),
    ));
  }

  has(program: string): boolean {
    if (program === 'python3' || program === 'python') return this.python !== undefined;
    return program === 'node' || locate(program, SYSTEM_PATH).length > 0;
  }

  private start(argv: string[], launch: Launch, kind: Kind): ChildProcess {
    const { args, env } = this.commandFor(argv, launch, kind);
    // Detached, so that Ctrl-C at the terminal stops the turn and not every warm skill.
    return spawn(this.program, args, {
      ...sandboxUser,
      env,
      stdio: pipesFor(kind),
      cwd: '/',
      detached: true,
    });
  }

  private commandFor(argv: string[], launch: Launch, kind: Kind): { args: string[]; env: NodeJS.ProcessEnv } {
    const args = [
      ...this.fixedArguments,
      ...(this.python ? interpreterArguments(this.python, ['python3', 'python']) : []),
      ...(launch.egress ? CERTIFICATES.flatMap((path) => ['--ro-bind-try', path, path]) : []),
      ...mountsOf(launch).flatMap(({ from, to, writable }) => [writable ? '--bind' : '--ro-bind', from, to]),
      ...['--remount-ro', '/', '--chdir', INSIDE[launch.startIn], '--'],
      ...(launch.limits && this.prlimit ? [this.prlimit, ...kernelLimits(launch.limits), '--'] : []),
      ...withBridge(argv, launch, kind),
    ];
    // The environment is set on bwrap itself, whose first process is readable from inside.
    const env = { ...launch.env, ...environmentOf(INSIDE, launch, `/hsr/bin:${SYSTEM_PATH}`), HOME: '/tmp' };
    return { args, env };
  }
}

/** A little above what the watchdog allows: they bound the damage until it looks, and it names the limit. */
function kernelLimits({ memoryBytes, processes, diskBytes }: Limits): string[] {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  // Before Linux 5.14 the count is of all the user's processes, in the sandbox or not.
  const countsApart = major > 5 || (major === 5 && minor >= 14);
  return [
    ...['--core=0', `--data=${memoryBytes + RESERVED_BYTES}`, `--fsize=${2 * diskBytes}`],
    ...(countsApart ? [`--nproc=${processes + SPARE_PROCESSES}`] : []),
  ];
}
