import { spawn, type ChildProcess } from 'node:child_process';
import { tmpdir } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { findPythons, locate } from './programs.js';
import { environmentOf } from './inside.js';
import {
  killChild,
  pipesFor,
  type Kind,
  type Launch,
  type Runner,
  type Spawned,
  type View,
} from './runner.js';
import type { Scratch } from './scratch.js';

const CONFINED_HEAP_MB = 512;

// Each leads a group of its own, and unlike a sandbox would not end with this process.
const living = new Set<ChildProcess>();
process.on('exit', () => living.forEach(killChild));

/** A plain child process with a scrubbed environment. It limits accidents; it does not contain an attack. */
export class Unsandboxed implements Runner {
  readonly name = 'none';
  private readonly hosts: string;
  private readonly python: string | undefined;
  private readonly path: string;

  static async probe(scratch: Scratch): Promise<Unsandboxed> {
    for await (const python of findPythons()) return new Unsandboxed(scratch, python.executable);
    return new Unsandboxed(scratch, undefined);
  }

  private constructor(scratch: Scratch, python: string | undefined) {
    this.hosts = scratch.hosts;
    this.python = python;
    this.path = [process.env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
  }

  get interpreters(): string {
    return `${this.name} ${process.version} ${this.python}`;
  }

  view(launch: Launch): View {
    return {
      skill: launch.skillFolder,
      work: launch.workFolder,
      hosts: this.hosts,
      packages: launch.packagesFolder ?? '',
    };
  }

  spawn([program = '', ...args]: string[], launch: Launch, kind: Kind): Spawned {
    const view = this.view(launch);
    const executable = { node: process.execPath, python3: this.python }[program] ?? program;
    const flags = program === 'node' && launch.confine ? permissionFlags(view) : [];
    const child = spawn(executable, [...flags, ...args], {
      // Windows programs do not start without SystemRoot.
      env: {
        ...launch.env,
        ...environmentOf(view, launch, this.path),
        HOME: tmpdir(),
        SystemRoot: process.env.SystemRoot,
      },
      cwd: view[launch.startIn],
      stdio: pipesFor(kind),
      detached: process.platform !== 'win32',
      windowsHide: true,
    });
    living.add(child.once('close', () => living.delete(child)));
    return { child };
  }

  has(program: string): boolean {
    if (program === 'python3' || program === 'python') return this.python !== undefined;
    return locate(program, this.path).length > 0;
  }
}

function permissionFlags(view: View): string[] {
  const flag = process.allowedNodeEnvironmentFlags.has('--permission')
    ? '--permission'
    : '--experimental-permission';
  return [
    flag,
    '--no-warnings',
    `--max-old-space-size=${CONFINED_HEAP_MB}`,
    ...[view.hosts, view.skill, view.work].map((folder) => `--allow-fs-read=${folder}`),
    `--allow-fs-write=${view.work}`,
  ];
}
