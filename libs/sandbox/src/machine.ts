import { messageOf } from '@hermes/errors';
import { Bubblewrap } from './bubblewrap.js';
import type { Runner } from './runner.js';
import type { Scratch } from './scratch.js';
import { Unsandboxed } from './unsandboxed.js';

export interface Machine {
  runner: Runner;
  /** Why a sandbox was wanted and not had. */
  sandboxProblem?: string;
}

/** Finds the best way to run skills here. */
export async function probeMachine(
  scratch: Scratch,
  wanted: 'auto' | 'bubblewrap' | 'docker' | 'none',
): Promise<Machine> {
  if (wanted === 'none') return { runner: await Unsandboxed.probe(scratch) };
  try {
    if (wanted === 'docker') throw new Error('this release has no container runner');
    return { runner: await Bubblewrap.probe(scratch) };
  } catch (error) {
    return { runner: await Unsandboxed.probe(scratch), sandboxProblem: messageOf(error) };
  }
}
