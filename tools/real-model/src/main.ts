// `npm run test:model -- [--language en|zh] [--model REPOSITORY] [SCENARIO…]`: CI's scenarios, on a real language model.
import { parseArgs } from 'node:util';
import { messageOf } from '@hermes/errors';
import { SCENARIOS } from '@hermes/scripted-model';
import { realModel } from './local-model.js';
import { play } from './play.js';

const LANGUAGES = ['en', 'zh'];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { model: { type: 'string' }, language: { type: 'string' } },
});
const languages = values.language ? [values.language] : LANGUAGES;
const wrong = [
  ...positionals.filter((name) => !Object.hasOwn(SCENARIOS, name)),
  ...languages.filter((name) => !LANGUAGES.includes(name)),
];
if (wrong.length > 0) {
  console.error(
    `There is no "${wrong[0]}". Scenarios: ${Object.keys(SCENARIOS).join(', ')}. Languages: en, zh.`,
  );
  process.exit(2);
}
const chosen = Object.entries(SCENARIOS).filter(
  ([name]) => positionals.length === 0 || positionals.includes(name),
);

const model = await realModel(values.model);
console.log(`Model: ${model.name}`);
let [passed, played] = [0, 0];
for (const language of languages) {
  for (const [name, scenario] of chosen) {
    const began = performance.now();
    const fault = await play(scenario, language, model.env).then(
      () => '',
      (error: unknown) => messageOf(error).replace(/\s+/g, ' ').slice(0, 300),
    );
    played++;
    if (!fault) passed++;
    const seconds = Math.round((performance.now() - began) / 1000);
    console.log(
      `${fault ? 'FAILED' : 'passed'} ${name} (${language}, ${seconds} s; ${passed} of ${played} so far) ${fault}`,
    );
  }
}
model.stop();
// A small model's score is reported as it is. The run fails only if the model could do nothing at all.
console.log(`${passed} of ${played} scenarios passed.`);
process.exitCode = passed > 0 ? 0 : 1;
