import { messageOf } from '@hermes/errors';
import { Bubblewrap } from './bubblewrap.js';
import { Container, type ContainerOptions } from './container.js';
import type { Runner } from './runner.js';
import type { Scratch } from './scratch.js';
import { Unsandboxed } from './unsandboxed.js';

export interface Machine {
  runner: Runner;
  /** What was tried, in order. `problem` is empty for the one that works. */
  probes: { runner: string; problem: string }[];
  /** Why a sandbox was wanted and not had. */
  sandboxProblem?: string;
}

const TRIED = {
  auto: ['bubblewrap', 'container'],
  bubblewrap: ['bubblewrap'],
  docker: ['container'],
  none: [],
};

/** Finds the best way to run skills here. A command that runs once gives its `dataDir`, to remember a success in. */
export async function probeMachine(
  scratch: Scratch,
  wanted: keyof typeof TRIED,
  container: ContainerOptions = {},
  dataDir?: string,
): Promise<Machine> {
  const probes: Machine['probes'] = [];
  for (const name of TRIED[wanted]) {
    try {
      const runner = await (name === 'bubblewrap'
        ? Bubblewrap.probe(scratch, dataDir)
        : Container.probe(scratch, container));
      return { runner, probes: [...probes, { runner: name, problem: '' }] };
    } catch (error) {
      probes.push({ runner: name, problem: messageOf(error) });
    }
  }
  const sandboxProblem = probes.map(({ problem }) => problem).join(', and ') || undefined;
  return { runner: await Unsandboxed.probe(scratch), probes, sandboxProblem };
}
