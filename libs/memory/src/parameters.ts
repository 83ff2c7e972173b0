import { USER, type Fact } from './fact.js';
import { topicKey } from './topics.js';

const OWN = /\b(?:user|my|your|own|sender|customer|caller)(?:'?s)?\b|用户|我的|本人/gi;
const USUAL = /\b(?:default|preferred|usual|favou?rite)\b|默认|常用/gi;
const ANOTHERS = /\b(?:recipient|destination|arrival|target|contact|guest|to send)\b|收件|目的|对方|到达/i;
/** A skill that asks for one of these may well mean somebody else's. */
const ANYONES = ['name', 'email', 'phone', 'age', 'birthday', 'job', 'employer'];

function bare(topic: string): string {
  const own = topicKey(topic.replace(OWN, ''));
  // A "user name" is the user's name, but a "user id" is not just any id.
  return [...ANYONES, 'home city', 'time zone'].includes(own) ? own : topicKey(topic.replace(USUAL, ''));
}

/** The value for a skill's parameter, if exactly one thing that the user has said is on that very topic. */
export function valueFor(
  facts: Fact[],
  { name, description = '' }: { name: string; description?: string },
): string | undefined {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|[_-]/g, ' ');
  const wanted = bare(words);
  if (!wanted || ANOTHERS.test(description)) return undefined;
  if (ANYONES.includes(wanted) && `${words} ${description}`.search(OWN) < 0) return undefined;
  const fitting = facts.filter(
    ({ kind, subject, topic }) =>
      kind === 'fact' && topic && (subject === USER || !subject) && bare(topic) === wanted,
  );
  return new Set(fitting.map(({ value }) => value)).size === 1 ? fitting[0]?.value : undefined;
}
