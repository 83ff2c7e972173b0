import type { InspectResponse, Skill } from '@hermes/proto';

export const NEEDS_PYTHON = 'it needs Python 3.9 or later';
const UNINSPECTED = 'no executor has yet said whether it has what this needs';

/** The programs to ask an executor about, to know whether it can run this skill. */
export function programsOf({ requirements, run }: Skill): string[] {
  return [
    ...(requirements?.programs ?? []),
    ...(requirements?.anyPrograms ?? []),
    ...(run.case === 'python' ? ['python3'] : []),
  ];
}

export function hasNeeds(skill: Skill): boolean {
  return programsOf(skill).length > 0 || Boolean(skill.requirements?.platforms.length);
}

/** Why a skill cannot be used on that machine. Empty if it can. */
export function unmetRequirement(skill: Skill, machine: InspectResponse | undefined): string {
  if (!machine) return hasNeeds(skill) ? UNINSPECTED : '';
  const { requirements, run } = skill;
  const { platforms = [], programs = [], anyPrograms = [] } = requirements ?? {};
  const has = (program: string): boolean => machine.programs.includes(program);
  const missing = programs.filter((program) => !has(program));
  if (platforms.length > 0 && !platforms.includes(machine.platform))
    return `it runs only on ${platforms.join(', ')}`;
  if (run.case === 'python' && !has('python3')) return NEEDS_PYTHON;
  if (missing.length > 0) return `it needs ${missing.join(', ')}, not found where skills run`;
  if (anyPrograms.length > 0 && !anyPrograms.some(has))
    return `it needs one of ${anyPrograms.join(', ')}, not found where skills run`;
  return '';
}
