import { execFile, spawn, type ChildProcess, type StdioOptions } from 'node:child_process';
import { copyFileSync, existsSync, linkSync, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { runCommand } from './command.js';
import { findPythons, locate, type Interpreter } from './programs.js';
import { skillEnvironment, type Launch, type Runner, type View } from './runner.js';
import { NOBODY, sandboxUser, type Scratch } from './scratch.js';

const VIEW: View = { skill: '/skill', work: '/workspace', hosts: '/hsr/host' };
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin';
const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store'];
/** The little of /etc that ordinary programs need to start. */
const SYSTEM_SETTINGS = ['/etc/alternatives', '/etc/ld.so.cache', '/etc/fonts'];
const TMP_BYTES = 256 * 1024 * 1024;

export class Bubblewrap implements Runner {
  readonly name = 'bubblewrap';
  private readonly program: string;
  private readonly fixedArguments: string[];
  private python: Interpreter | undefined;

  /** Starts a real sandbox, as being installed says little. Throws with the cause if that fails. */
  static async probe(scratch: Scratch): Promise<Bubblewrap> {
    if (process.platform !== 'linux') throw new Error('bubblewrap runs only on Linux');
    const [program] = locate('bwrap');
    if (!program) throw new Error('bubblewrap is not installed');
    const { stdout: help } = await promisify(execFile)(program, ['--help']);
    const runner = new Bubblewrap(program, help, scratch);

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
    return runner;
  }

  private constructor(program: string, help: string, scratch: Scratch) {
    const ifSupported = (...flag: string[]): string[] => (help.includes(`${flag[0]} `) ? flag : []);
    this.program = program;
    this.fixedArguments = [
      ...['--unshare-all', '--unshare-user', ...ifSupported('--disable-userns'), '--cap-drop', 'ALL'],
      ...['--uid', String(NOBODY), '--gid', String(NOBODY), '--hostname', 'skill'],
      ...['--die-with-parent', '--new-session', '--proc', '/proc', '--dev', '/dev'],
      ...[...ifSupported('--size', String(TMP_BYTES)), '--tmpfs', '/tmp'],
      ...SYSTEM_FOLDERS.filter((folder) => existsSync(folder)).flatMap((folder) =>
        lstatSync(folder).isSymbolicLink()
          ? ['--symlink', readlinkSync(folder), folder]
          : ['--ro-bind', folder, folder],
      ),
      ...SYSTEM_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
      ...['--ro-bind', scratch.hosts, VIEW.hosts],
      ...nodeArguments(scratch),
    ];
  }

  view(): View {
    return VIEW;
  }

  spawn(argv: string[], launch: Launch, stdio: StdioOptions): ChildProcess {
    const args = [
      ...this.fixedArguments,
      ...(this.python ? interpreterArguments(this.python, ['python3', 'python']) : []),
      ...['--ro-bind', launch.skillFolder, VIEW.skill, '--bind', launch.workFolder, VIEW.work],
      ...['--remount-ro', '/', '--chdir', VIEW[launch.startIn], '--', ...argv],
    ];
    // The environment is set on bwrap itself, whose first process is readable from inside.
    const env = { ...skillEnvironment(VIEW), PATH: `/hsr/bin:${SYSTEM_PATH}`, HOME: '/tmp' };
    // Detached, so that Ctrl-C at the terminal stops the turn and not every warm skill.
    return spawn(this.program, args, { ...sandboxUser, env, stdio, cwd: '/', detached: true });
  }

  has(program: string): boolean {
    if (program === 'python3' || program === 'python') return this.python !== undefined;
    return program === 'node' || locate(program, SYSTEM_PATH).length > 0;
  }
}

function nodeArguments(scratch: Scratch): string[] {
  const executable = realpathSync(process.execPath);
  if (!sandboxUser || everyoneCanReach(executable)) {
    return interpreterArguments({ executable, prefix: dirname(dirname(executable)) }, ['node']);
  }
  // Root's own Node, as nvm installs it. Such builds need nothing beside the one file.
  const copy = join(scratch.root, 'node');
  try {
    linkSync(executable, copy);
  } catch {
    copyFileSync(executable, copy);
  }
  return ['--ro-bind', copy, '/hsr/bin/node'];
}

/** Shows the executable and its libraries, not the whole prefix, which may be someone's home. */
function interpreterArguments({ executable, prefix }: Interpreter, names: string[]): string[] {
  const hidden = [executable, join(prefix, 'lib'), join(prefix, 'lib64')].filter(
    (path) => !SYSTEM_FOLDERS.some((folder) => `${path}/`.startsWith(`${folder}/`)),
  );
  return [
    ...hidden.flatMap((path) => ['--ro-bind-try', path, path]),
    ...names.flatMap((name) => ['--symlink', executable, `/hsr/bin/${name}`]),
  ];
}

function everyoneCanReach(path: string): boolean {
  return (statSync(path).mode & 0o001) !== 0 && (path === dirname(path) || everyoneCanReach(dirname(path)));
}
