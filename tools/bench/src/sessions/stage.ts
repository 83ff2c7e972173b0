import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startScriptedModel, type Move, type SeenRequest } from '@hermes/scripted-model';
import { startAgent } from '../agent.js';

export interface Manifest {
  name: string;
  description: string;
  parameters?: object;
}

export interface Cue {
  session: string;
  text: string;
  /** What any skill returns during the turn. */
  result?: unknown;
  /** The model's replies, in order. A function has only the request to go by. */
  moves: (Move | ((request: SeenRequest) => Move))[];
}

/** Plays one turn, and returns the requests that the model got, side calls apart. */
export type Play = (cue: Cue) => Promise<{ requests: SeenRequest[]; milliseconds: number }>;

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'hsr-bench-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The real runtime, with a scripted model and skills that return what each cue says. */
export function onStage<T>(
  skills: Manifest[],
  env: Record<string, string>,
  work: (play: Play) => Promise<T>,
): Promise<T> {
  return inScratchFolder(async (folder) => {
    const resultFile = join(folder, 'result.json');
    for (const { name, description, parameters } of skills) {
      const home = join(folder, 'skills', name);
      mkdirSync(home, { recursive: true });
      const manifest = { name, description, parameters, effect: 'read', run: { node: 'main.mjs' } };
      writeFileSync(join(home, 'skill.yaml'), JSON.stringify(manifest));
      writeFileSync(
        join(home, 'main.mjs'),
        `import { readFileSync } from 'node:fs';
         export default () => JSON.parse(readFileSync(${JSON.stringify(resultFile)}, 'utf8'));`,
      );
    }
    let moves: Cue['moves'] = [];
    const model = await startScriptedModel((request) => {
      if (!request.tools) return 'The user has been asking for one report after another.';
      const move = moves.shift() ?? 'Done.';
      return typeof move === 'function' ? (move as (request: SeenRequest) => Move)(request) : move;
    });
    // The skills read a file outside their folders.
    const settings = {
      HERMES_SKILLS_SANDBOX: 'false',
      HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
      HERMES_LOGGING_LEVEL: 'error',
    };
    const agent = await startAgent({
      dataDir: join(folder, 'data'),
      skills: [join(folder, 'skills')],
      env: { ...model.env, ...settings, ...env },
    });
    try {
      return await work(async ({ session, text, result = null, ...cue }) => {
        writeFileSync(resultFile, JSON.stringify(result));
        moves = [...cue.moves];
        const began = performance.now();
        const calls = await agent.ask({ sessionId: session, text });
        const milliseconds = performance.now() - began;
        const failure = calls.find((call) => call.failure)?.failure;
        if (failure || moves.length > 0)
          throw new Error(`"${text}" did not go as scripted. ${failure?.message ?? ''}`);
        return { requests: model.requests.splice(0).filter(({ tools }) => tools), milliseconds };
      });
    } finally {
      await agent.close();
      await model.close();
    }
  });
}
