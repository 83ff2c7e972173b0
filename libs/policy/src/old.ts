import type { Config } from '@hermes/config';
import { Effect, type Skill } from '@hermes/proto';

/** Whether a person must agree to each call, whoever asks for it. */
export function needsApproval(skill: Skill, { sensitive_skills: sensitive }: Config['security']): boolean {
  return (
    skill.effect === Effect.DESTRUCTIVE || sensitive.includes(skill.id) || sensitive.includes(skill.name)
  );
}
