import type { Skill } from '@hermes/proto';
import { describeInFull, describeInOneLine, inert } from './skill-text.js';
import { countTokens } from './tokens.js';

export interface BriefInput {
  /** Described in full, whatever that takes. */
  selected: Skill[];
  /** Best first. They get what is left of the budget. */
  runnersUp: Skill[];
  /** Instructions in the context, by skill id. They have a budget of their own. */
  instructions: Map<string, string>;
  /** Skills in the resident index that are no longer there. */
  gone: string[];
  /** The skills that read and write the workspace. */
  fileSkills: string[];
  budgetTokens: number;
}

/** So many runners-up are named even when the selected skills have used the whole budget. */
const ALWAYS_NAMED = 20;
/** The share of the runners-up's budget that goes to lines. An id alone costs a quarter of one. */
const SHARE_FOR_LINES = 0.5;

/** The skill brief: what the model is told of skills for one turn. Empty if there is nothing to tell. */
export function buildBrief({
  selected,
  runnersUp,
  instructions,
  gone,
  fileSkills,
  budgetTokens,
}: BriefInput): string {
  const described = selected.map((skill) =>
    describeInFull(skill, { instructionsShown: instructions.has(skill.id) }),
  );
  const { lines, ids } = fitRunnersUp(described, runnersUp, budgetTokens);
  const others = [...lines, ...(ids.length > 0 ? [ids.join(', ')] : [])];
  const sections = [
    ...described,
    ...instructions.values(),
    ...(others.length > 0 ? ['Others that may fit (load_skill shows their arguments):', ...others] : []),
    ...(fileSkills.length > 0 ? [`For workspace files: ${fileSkills.join(', ')}`] : []),
    ...(gone.length > 0 ? [`No longer available: ${inert(gone.join(', '))}`] : []),
  ];
  return sections.length > 0 ? `<skills>\n${sections.join('\n')}\n</skills>` : '';
}

/** How many of the runners-up a brief would name. */
export function countRunnersUp(selected: Skill[], runnersUp: Skill[], budgetTokens: number): number {
  const { lines, ids } = fitRunnersUp(
    selected.map((skill) => describeInFull(skill)),
    runnersUp,
    budgetTokens,
  );
  return lines.length + ids.length;
}

function fitRunnersUp(
  described: string[],
  skills: Skill[],
  budgetTokens: number,
): { lines: string[]; ids: string[] } {
  const budget = described.reduce((left, text) => left - countTokens(text), budgetTokens);
  const atLeast = budgetTokens > 0 ? ALWAYS_NAMED : 0;
  const lines: string[] = [];
  const ids: string[] = [];
  let spent = 0;
  for (const [rank, skill] of skills.entries()) {
    const line = ids.length === 0 ? describeInOneLine(skill) : '';
    const asLine = line !== '' && spent + countTokens(line) < budget * SHARE_FOR_LINES;
    spent += countTokens(asLine ? line : skill.id) + 1;
    if (spent > budget && rank >= atLeast) break;
    if (asLine) lines.push(line);
    else ids.push(inert(skill.id));
  }
  return { lines, ids };
}
