import { create } from '@bufbuild/protobuf';
import { SkillRefSchema, type Skill, type SkillRef } from '@hermes/proto';
import { keyTerms } from '@hermes/router';
import { cut, headOf } from './tokens.js';

const SENTENCE_TOKENS = 24;
const RUNNER_UP_TOKENS = 14;
const FILES_NAMED = 30;

export function refOf({ id, team, hash }: Skill): SkillRef {
  return create(SkillRefSchema, { id, team, hash });
}

/** Keeps a skill's or a result's text from closing the block that the runtime put it in. */
export function inert(text: string): string {
  return text.replace(/<(?=\/?(skills|instructions|earlier_calls|earlier_turns|memories)\b)/gi, '‹');
}

/** On one line, and inert. */
export function flat(text: string): string {
  return inert(text.replace(/\s+/g, ' ').trim());
}

export function oneSentence(description: string): string {
  const text = flat(cut(description, 400));
  return /^.{12,}?(?:(?<!\be\.g|\bi\.e|\bvs|\betc)[.!?](?= |$)|[。！？])/.exec(text)?.[0] ?? text;
}

function shortened(description: string, tokens: number): string {
  const sentence = oneSentence(description);
  const head = headOf(sentence, tokens);
  return head === sentence ? sentence : `${head.replace(/[ ,;:]+\S{0,15}$/, '')}…`;
}

/** A skill never changes; another version is another object. */
function onceForEach(write: (skill: Skill) => string): (skill: Skill) => string {
  const written = new WeakMap<Skill, string>();
  return (skill) => written.get(skill) ?? (written.set(skill, write(skill)).get(skill) as string);
}

/** The index layer: id, one sentence, three keywords. */
export const indexLine = onceForEach((skill) => {
  const keywords = keyTerms(skill, 3).map((word) => flat(cut(word, 30)));
  return `- ${flat(skill.id)}: ${shortened(skill.description, SENTENCE_TOKENS)} [${keywords.join(', ')}]\n`;
});

export const describeInOneLine = onceForEach(
  (skill) => `- ${flat(skill.id)}: ${shortened(skill.description, RUNNER_UP_TOKENS)}`,
);

/** The description layer: all that the model needs to call the skill, but for its instructions. */
export function describeInFull(skill: Skill, { instructionsShown = false } = {}): string {
  const lines = [`### ${flat(skill.id)}`, flat(skill.description)];
  if (skill.run.case === 'shell') {
    lines.push(
      'Arguments: {"command": a shell command, run in the workspace; the skill\'s files are in $SKILL_DIR}',
    );
  } else if (skill.parametersJson) lines.push(`Arguments: ${inert(skill.parametersJson)}`);
  if (skill.hasInstructions && !instructionsShown)
    lines.push('It has instructions: call load_skill before you use it.');
  return lines.join('\n');
}

/** A skill's instructions as they stand in the prompt, with the files that they may refer to. */
export function instructionsFor(skill: Skill, body: string): string {
  const more = skill.files.length > FILES_NAMED ? `, and ${skill.files.length - FILES_NAMED} more` : '';
  const named =
    skill.run.case === 'shell' ? skill.files : skill.files.filter((path) => /\.(md|txt)$/i.test(path));
  const files = named.length > 0 ? `\n\nIts files: ${named.slice(0, FILES_NAMED).join(', ')}${more}` : '';
  return `<instructions skill=${JSON.stringify(flat(skill.id))}>\n${inert(body + files)}\n</instructions>`;
}
