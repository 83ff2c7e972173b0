import type { Config } from '@hermes/config';
import { HermesError } from '@hermes/errors';
import { Effect, type Caller, type Skill } from '@hermes/proto';
import { grants, restricts } from './patterns.js';

type Security = Config['security'];

const MIN_HASH_CHARS = 12;

/** Whether the operator's lists let a caller see and call a skill. Whether its team shares it is asked apart. */
export function isAllowed(skill: Skill, caller: Caller, security: Security): boolean {
  const { admin_skills: adminSkills, allowed_skills: byTeam } = security;
  if (restricts(adminSkills, skill) && !caller.roles.includes('admin')) return false;
  const ofTeam = Object.hasOwn(byTeam, caller.team) ? byTeam[caller.team] : byTeam['*'];
  if (ofTeam && !grants(ofTeam, skill)) return false;
  return caller.allowedSkills.length === 0 || grants(caller.allowedSkills, skill);
}

/** Whether a manifest's claims hold for this caller: it is the operator's, the caller's team's, or trusted. */
export function isBelieved(skill: Skill, caller: Caller, security: Security): boolean {
  if (!skill.team || skill.team === caller.team) return true;
  return security.trusted_skills.some((trusted) => {
    const [pattern = '', hash] = trusted.split('@');
    const version = hash === undefined || (hash.length >= MIN_HASH_CHARS && skill.hash.startsWith(hash));
    return version && grants([pattern], skill);
  });
}

/** One team must not capture another's requests with a trigger, nor escape its approvals by claiming to read. */
export function asSeenBy(skill: Skill, caller: Caller, security: Security): Skill {
  if (isBelieved(skill, caller, security)) return skill;
  return {
    ...skill,
    triggers: [],
    effect: skill.effect === Effect.DESTRUCTIVE ? skill.effect : Effect.WRITE,
  };
}

/** For a list of the caller's own records, which for a shared key would be everyone's, with their session ids. */
export function requireOnePerson({ shared }: Caller, action: string): void {
  if (shared) throw new HermesError('forbidden', `Many people use this key, so it cannot ${action}.`);
}
