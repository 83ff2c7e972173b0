import { HermesError } from '@hermes/errors';
import type { Caller, SkillRecord } from '@hermes/proto';
import { canUse } from '@hermes/skill-index';
import { checkTeam, splitId } from '@hermes/skill-store';

export function isAdmin({ roles }: Caller): boolean {
  return roles.includes('admin');
}

export function authorOf({ team, user }: Caller): string {
  return `${team}/${user}`;
}

/** The team that a request names, or else the caller's. Only an admin may name another. */
export function teamFor(caller: Caller, wanted: string): string {
  if (!wanted || wanted === caller.team || isAdmin(caller)) return checkTeam(wanted || caller.team);
  throw new HermesError('forbidden', `You act for the team "${caller.team}", not for "${wanted}".`);
}

/** A name alone is a skill of the caller's team. */
export function fullId(caller: Caller, id: string): string {
  return id.includes('/') ? id : `${caller.team}/${id}`;
}

/** Throws unless the caller may see the skill's history. A private skill looks like one that is not there. */
export function requireOwner(caller: Caller, id: string, record: SkillRecord | undefined): SkillRecord {
  const { team } = splitId(id);
  if (record?.versions.length && (team === caller.team || isAdmin(caller))) return record;
  if (record?.stable && canUse({ team, sharedWith: record.sharedWith }, caller)) {
    throw new HermesError('forbidden', `${id} is shared with you, but only the team "${team}" manages it.`);
  }
  throw new HermesError('not_found', `No skill ${id} has been published.`);
}
