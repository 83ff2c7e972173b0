import type { Config } from '@hermes/config';
import { Effect, type Skill } from '@hermes/proto';

/** Whether a person must agree to each call, whoever asks for it. */
export function needsApproval(skill: Skill, { sensitive_skills: sensitive }: Config['security']): boolean {
  return (
    skill.effect === Effect.DESTRUCTIVE || sensitive.includes(skill.id) || sensitive.includes(skill.name)
  );
}

/** Whether a call whose outcome is unknown may simply be made again. */
export function isRepeatable({ effect }: Skill): boolean {
  return effect === Effect.READ || effect === Effect.IDEMPOTENT;
}

/** Reads a person's reply to a request for approval. Anything but a plain yes or no is neither. */
export function readApproval(reply: string): 'yes' | 'no' | undefined {
  const word = reply.trim().replace(/[.!。！]+$/, '');
  if (/^(y|yes|yes,? please|ok|okay|approved?|go ahead|是|是的|好|好的|同意|确认)$/i.test(word)) return 'yes';
  return /^(n|no|no,? thanks|deny|cancel|stop|never ?mind|不|否|不要|取消|算了)$/i.test(word)
    ? 'no'
    : undefined;
}
