import type { SkillPackage, Warning } from '@hermes/proto';
import { isRecord } from './json.js';
import { readSkillMd } from './skill-md.js';
import { decodeText } from './text.js';
import { warning } from './warning.js';

const KEYS = ['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools'];

/** The rules of the Agent Skills format (agentskills.io) that a package's SKILL.md breaks, if it has one. */
export function checkAgentSkillsFormat(pkg: SkillPackage): Warning[] {
  const file = pkg.files.find(({ path }) => /^skill\.md$/i.test(path));
  if (!file?.content) return [];
  const broken: Warning[] = [];
  const report = (line: number, message: string): number => broken.push(warning(file.path, line, message));

  const { text } = decodeText(file.content);
  if (file.path !== 'SKILL.md') report(1, 'the file must be named SKILL.md');
  if (!text.startsWith('---\n')) report(1, 'the file must start with front matter');
  // What the lenient reader had to repair is already among the skill's warnings.
  const { fields } = readSkillMd(text, file.path, () => {});
  if (!fields) return broken;

  const lines = text.split('\n');
  for (const [key, { value, line }] of fields) {
    const written = /^["']?([^:"']*)/.exec(lines[line - 1] ?? '')?.[1]?.trim() ?? key;
    if (!KEYS.includes(written))
      report(line, `"${written}" is not a key of the format; move it under "metadata"`);
    else
      for (const rule of brokenRules(written, value, pkg.folder)) report(line, `"${written}" must ${rule}`);
  }
  for (const key of ['name', 'description']) if (!fields.has(key)) report(1, `"${key}" is required`);
  return broken;
}

function brokenRules(key: string, value: unknown, folder: string): string[] {
  if (key === 'metadata') {
    return isRecord(value) && Object.values(value).every((item) => typeof item === 'string')
      ? []
      : ['map keys to strings'];
  }
  if (typeof value !== 'string') return ['be a string'];
  const rules: string[] = [];
  const max = { name: 64, description: 1024, compatibility: 500 }[key];
  const length = [...value.trim()].length;
  if (max && (length === 0 || length > max)) rules.push(`have 1 to ${max} characters, not ${length}`);
  if (key === 'name') {
    if (!/^[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u.test(value)) {
      rules.push('be lower-case letters and digits, joined by single hyphens');
    }
    if (value.normalize('NFKC') !== folder.normalize('NFKC')) rules.push(`be the folder's name, "${folder}"`);
  }
  return rules;
}
