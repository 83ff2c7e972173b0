import { create } from '@bufbuild/protobuf';
import { SkillSchema, type Skill, type SkillFile, type SkillPackage } from '@hermes/proto';
import { closest, distance } from 'fastest-levenshtein';
import { readExecutionFields } from './execution-fields.js';
import { readYamlFields, type Fields, type Warn } from './fields.js';
import { MAX_MANIFEST_BYTES, nestsTooDeep, TOO_DEEP } from './limits.js';
import { collect, hintScopes, requirementsOf } from './metadata.js';
import { readNeeds } from './needs.js';
import { firstParagraph, readSkillMd } from './skill-md.js';
import { decodeText, firstLossyLine, NOT_UTF8, unfenced } from './text.js';
import { readToolDefinition } from './tool-definition.js';
import { SkillError, warning } from './warning.js';

/** The manifest of a package that was made from one entry of a catalog file. */
export const CATALOG_ENTRY = 'skill.json';

const MANIFEST_KEYS = [
  ...['name', 'description', 'keywords', 'examples', 'triggers', 'parameters', 'effect', 'timeout_ms'],
  ...['retries', 'workspace', 'state', 'hosts', 'secrets', 'packages', 'run', 'platforms', 'requires'],
];
const FRONT_MATTER_KEYS = ['effect', 'timeout_ms'];
const SHELL_PARAMETERS = JSON.stringify({
  type: 'object',
  properties: { command: { type: 'string', minLength: 1, description: 'A shell command.' } },
  required: ['command'],
});
const AGENT_PARAMETERS = JSON.stringify({
  type: 'object',
  properties: { task: { type: 'string' } },
  required: ['task'],
});

/** Whether a file of this name makes its folder a skill. */
export function isManifestName(name: string): boolean {
  return /^skill\.(md|ya?ml)$/i.test(name);
}

/** Reads what a package says of itself. Throws `SkillError` only when nothing usable is there. */
export function parseSkill(pkg: SkillPackage): Skill {
  const markdown = pkg.files.find((file) => /^skill\.md$/i.test(file.path));
  const yaml = pkg.files.find((file) => /^skill\.ya?ml$/i.test(file.path));
  const entry = markdown || yaml ? undefined : pkg.files.find((file) => file.path === CATALOG_ENTRY);
  const main = markdown ?? yaml ?? entry;
  if (!main) throw new SkillError('SKILL.md', 1, 'the folder has neither SKILL.md nor skill.yaml');

  const skill = create(SkillSchema, {
    hash: pkg.hash,
    source: main.path,
    files: pkg.files.filter((file) => ![markdown, yaml, entry].includes(file)).map((file) => file.path),
  });
  const warnIn =
    (file: SkillFile): Warn =>
    (line, message) =>
      skill.warnings.push(warning(file.path, line, message));
  const textOf = (file: SkillFile): string => {
    if (file.size > MAX_MANIFEST_BYTES)
      throw new SkillError(file.path, 1, `a manifest holds at most ${MAX_MANIFEST_BYTES / 2 ** 20} MiB`);
    const { text, lossy } = decodeText(file.content ?? new Uint8Array());
    // UTF-16 with no mark, of which not a word can be read.
    if (text.slice(0, 2).includes('\0')) throw new SkillError(file.path, 1, NOT_UTF8);
    // A catalog was decoded before its entries were packed.
    if (lossy || (file === entry && text.includes('\ufffd'))) warnIn(file)(firstLossyLine(text), NOT_UTF8);
    return text;
  };

  const instructions = markdown && readSkillMd(textOf(markdown), markdown.path, warnIn(markdown));
  const typed = yaml
    ? readYamlFields(unfenced(textOf(yaml)), { file: yaml.path, firstLine: 1 }, warnIn(yaml))
    : entry && readToolDefinition(textOf(entry), entry.path);
  const front: Fields = instructions?.fields ?? new Map<never, never>();
  const fields: Fields = new Map([...front, ...(typed ?? [])]);
  for (const { value, file, line } of [...front.values(), ...fields.values()])
    if (nestsTooDeep(value)) throw new SkillError(file, line, TOO_DEEP);

  skill.body = instructions?.body ?? text(fields, 'body');
  skill.hasInstructions = skill.body !== '';
  readIdentity(skill, { fields, folder: pkg.folder, bare: !typed && !instructions?.fields }, warnIn(main));
  skill.id = (entry && text(fields, 'id')) || skill.name;
  readHints(skill, pkg, front, typed);

  // Other agents give front matter keys such as `triggers` and `state` meanings of their own.
  const shell = markdown && !typed?.has('run');
  readExecutionFields(
    skill,
    new Map([...[...front].filter(([key]) => FRONT_MATTER_KEYS.includes(key)), ...(typed ?? [])]),
  );
  // An entry with no handler is most often another tool's definition, with keys of its own.
  if (typed && (yaml || typed.has('run'))) warnOfMisspeltKeys(typed, warnIn(yaml ?? main));
  if (skill.run.case === 'agent') skill.parametersJson ||= AGENT_PARAMETERS;
  if (shell) {
    const unused = typed?.get('parameters') ?? typed?.get('triggers');
    if (unused)
      skill.warnings.push(
        warning(unused.file, unused.line, 'with no "run", "parameters" and "triggers" are ignored'),
      );
    skill.triggers = [];
    skill.run = { case: 'shell', value: true };
    skill.parametersJson = SHELL_PARAMETERS;
    skill.workspace = true;
  }
  return skill;
}

function text(fields: Fields, key: string): string {
  const parts = [fields.get(key)?.value].flat();
  return parts
    .filter((part) => typeof part === 'string' || typeof part === 'number')
    .join(' ')
    .trim();
}

function readIdentity(
  skill: Skill,
  from: { fields: Fields; folder: string; bare: boolean },
  warn: Warn,
): void {
  const name = text(from.fields, 'name').replace(/\s+/g, ' ').normalize();
  const description = text(from.fields, 'description');
  skill.name = name || from.folder.normalize();
  skill.description = description || firstParagraph(skill.body);
  if (!skill.name) throw new SkillError(skill.source, 1, 'the skill has no "name"');
  if (!skill.description && !name)
    throw new SkillError(skill.source, 1, 'the skill has no name or description');

  if (from.bare)
    return warn(
      1,
      'no front matter, so the skill is named by its folder and described by its first paragraph',
    );
  if (!name) warn(1, 'no "name", so the skill is named by its folder');
  if (!description) {
    warn(
      1,
      `no "description", so ${skill.description ? 'its first paragraph is used' : 'it will be hard to find'}`,
    );
  }
}

function readHints(skill: Skill, pkg: SkillPackage, front: Fields, typed: Fields | undefined): void {
  const frontScopes = hintScopes(front);
  const scopes = [...(typed ? hintScopes(typed) : []), ...frontScopes];
  skill.keywords = collect(scopes, ['keywords', 'tags'], /[,;，；、]/);
  skill.examples = [...collect(scopes, ['examples', 'when_to_use']), ...collect(frontScopes, ['triggers'])];
  readNeeds(skill, scopes, pkg);
  skill.requirements = requirementsOf(scopes);
}

/** Extra keys are welcome, but one a slip away from ours is more likely a mistake. */
function warnOfMisspeltKeys(fields: Fields, warn: Warn): void {
  for (const [key, { line }] of fields) {
    if (MANIFEST_KEYS.includes(key)) continue;
    const meant = MANIFEST_KEYS.find((known) => known.startsWith(`${key}_`)) ?? closest(key, MANIFEST_KEYS);
    const near = meant.startsWith(`${key}_`) || distance(key, meant) <= (key.length > 5 ? 2 : 1);
    if (near) warn(line, `"${key}" is ignored; did you mean "${meant}"?`);
  }
}
