import type { Config } from '@hermes/config';
import { Effect, type Caller, type Skill } from '@hermes/proto';
import { grants, restricts } from './patterns.js';
import { isBelieved } from './rights.js';

/** What decides whether a call waits for a person. */
type ApprovalRule =
  | { ask: true; reason: 'sensitive' | 'destructive' | 'write' | 'untrusted' }
  | { ask: false; reason: 'harmless' | 'policy' | 'direct' | 'agent' }
  /** It need not wait if it is also known that it can reach nothing but the workspace. */
  | { ask: 'unless confined'; reason: 'workspace' };

/** `skill` is as the caller sees it. `direct` says that the caller, not a model, chose it and its arguments. */
export function approvalRule(
  skill: Skill,
  { caller, direct }: { caller: Caller; direct: boolean },
  security: Config['security'],
): ApprovalRule {
  if (isSensitive(skill, security)) return { ask: true, reason: 'sensitive' };
  if (isRepeatable(skill)) return { ask: false, reason: 'harmless' };
  if (skill.effect === Effect.DESTRUCTIVE) {
    return security.auto_approve.includes(skill.id)
      ? { ask: false, reason: 'policy' }
      : { ask: true, reason: 'destructive' };
  }
  if (direct) return { ask: false, reason: 'direct' };
  if (grants(security.auto_approve, skill)) return { ask: false, reason: 'policy' };
  if (!isBelieved(skill, caller, security)) return { ask: true, reason: 'untrusted' };
  // It does nothing itself, and each call that it makes is judged in turn.
  if (skill.run.case === 'agent') return { ask: false, reason: 'agent' };
  const isCode = ['python', 'node', 'command', 'shell'].includes(skill.run.case ?? '');
  const reachesOut = skill.state || skill.hosts.length > 0 || skill.secrets.length > 0;
  return skill.workspace && isCode && !reachesOut
    ? { ask: 'unless confined', reason: 'workspace' }
    : { ask: true, reason: 'write' };
}

export function isSensitive(skill: Skill, security: Config['security']): boolean {
  return restricts(security.sensitive_skills, skill);
}

/** Whether a call whose outcome is unknown may simply be made again. */
export function isRepeatable({ effect }: Skill): boolean {
  return effect === Effect.READ || effect === Effect.IDEMPOTENT;
}

const YES =
  /^(?:(?:^|,? )(?:y|yes|yeah|yep|sure|ok|okay|approved?|go ahead|do it)){1,2}(?:,? please)?$|^(?:是|是的|好|好的|可以|同意|确认)$/i;
const NO = /^(?:n|no|nope|no,? thanks|deny|cancel|stop|never ?mind|不|否|不要|取消|算了)$/i;

/** Reads a person's reply to a request for approval. Anything but a plain yes or no is neither. */
export function readApproval(reply: string): 'yes' | 'no' | undefined {
  const word = reply.trim().replace(/[.!。！]+$/, '');
  return YES.test(word) ? 'yes' : NO.test(word) ? 'no' : undefined;
}
