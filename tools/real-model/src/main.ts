// `npm run test:model`: a real language model drives turns through the built CLI. No request matches a trigger.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { realModel } from './local-model.js';

interface Scenario {
  request: string;
  files?: Record<string, string>;
  args?: string[];
  skill: string;
  /** What only the skill's result could have told the model. */
  answer: RegExp;
}

const SCENARIOS: Scenario[] = [
  {
    request: 'Use the calculator to multiply 48271 by 3917.',
    skill: 'calculator',
    answer: /189,?077,?507/,
  },
  {
    request: 'read sales.csv and total the revenue column',
    files: { 'sales.csv': 'region,revenue\nNorth,1207\nSouth,793\nEast,3141\n' },
    args: ['--attach', 'sales.csv'],
    skill: 'table-stats',
    answer: /5,?141/,
  },
  {
    request: 'Where is my parcel? The tracking number is ZX-4417.',
    files: {
      'track-parcel/skill.yaml': JSON.stringify({
        name: 'track-parcel',
        description: 'Find where a parcel is, by its tracking number.',
        parameters: { type: 'object', properties: { number: { type: 'string' } }, required: ['number'] },
        effect: 'read',
        run: { node: 'main.mjs' },
      }),
      'track-parcel/main.mjs':
        "export default ({ number }) => ({ city: number === 'ZX-4417' ? 'Trondheim' : 'unknown' });",
    },
    args: ['--skills', 'track-parcel'],
    skill: 'track-parcel',
    answer: /Trondheim/,
  },
];

const CLI = resolve(import.meta.dirname, '../../../dist/cli/main.js');
const { values } = parseArgs({ options: { model: { type: 'string' } } });
const model = await realModel(values.model);
console.log(`Model: ${model.name}`);

let passed = 0;
for (const { request, files = {}, args = [], skill, answer } of SCENARIOS) {
  const cwd = mkdtempSync(join(tmpdir(), 'hsr-model-'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  // The test's own skill is trusted, so that it also runs where there is no sandbox.
  const env = {
    ...process.env,
    ...model.env,
    HERMES_DATA_DIR: join(cwd, 'data'),
    HERMES_AGENT_MAX_STEPS: '4',
  };
  const hsr = (...words: string[]) =>
    spawnSync(process.execPath, [CLI, ...words], { cwd, env, encoding: 'utf8' });
  hsr('skills', 'trust', cwd);
  const { stdout, stderr } = hsr('ask', request, ...args);
  rmSync(cwd, { recursive: true, force: true });

  const ran = stderr.includes(`· ran ${skill} `) && /in \d+ model calls/.test(stderr);
  const verdict = !ran
    ? `FAILED, as the model did not run ${skill}`
    : answer.test(stdout)
      ? 'passed'
      : 'FAILED, as the answer lacks the result';
  if (verdict === 'passed') passed++;
  console.log(`\n${verdict}: ${request}\n${(stderr + stdout).trimEnd().replace(/^/gm, '    ')}`);
}
model.stop();
// A small model's score is reported as it is. The run fails if the model could not drive any turn.
console.log(`\n${passed} of ${SCENARIOS.length} turns were right.`);
process.exitCode = passed > 0 ? 0 : 1;
