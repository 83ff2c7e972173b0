import { CallState, type PastTurn, type SkillCall } from '@hermes/proto';
import { isSmallTalk } from '@hermes/router';
import { callLine } from './prompt.js';
import { countTokens } from './tokens.js';

export interface Message {
  role: 'user' | 'tool' | 'assistant';
  content: string;
  /** Milliseconds since 1970; 0 in a history that a client sent. */
  at: number;
  tokens: number;
  /** From 0 to 1: how long it is kept in the prompt once its turn has left. */
  importance: number;
}

export const IMPORTANCE = {
  instruction: 1,
  personal: 0.7,
  result: 0.6,
  figures: 0.5,
  request: 0.3,
  answer: 0.2,
  chatter: 0,
};

const LEAD = String.raw`(?:^|[,;:] ?|\b(?:please|and|but|also|you (?:should|must|will)|to) )`;
const INSTRUCTION = new RegExp(
  [
    String.raw`${LEAD}(?:always|never|do not|don['’]t|avoid|stop \w+ing|only|remember|keep in mind|make sure|call me|address me)\b`,
    String.raw`${LEAD}(?:answer|reply|respond|write|speak|talk)(?: to me| only)? (?:in|with|as|like|using)\b`,
    String.raw`\b(?:from (?:now|here) on|going forward|in (?:the )?future|henceforth|for the rest of|at all times|whenever|(?:every|each) time|throughout this|must(?: not)?)\b`,
    String.raw`\b(?:all|every|each|your)(?: of)?(?: your)? (?:answers?|repl(?:y|ies)|responses?|messages?)\b|^(?:rule|important|note)\s*:`,
    '从现在(?:起|开始)|从今|(?:^|[，,请])(?:以后|今后|之后|接下来)|始终|一律|总是|永远|务必|必须|不要|不许|禁止|别再|每次|记住|叫我|(?:所有|每[个条])的?(?:回答|回复)|用.{1,6}(?:回答|回复)',
  ].join('|'),
  'i',
);
const PERSONAL =
  /\b(?:my|our) [\w' -]{1,40} (?:is|are)\b|\bI(?:['’]m| am| live| work| prefer| have)\b|我(?:们)?(?:的.{1,12}是|叫|是|住|喜欢|对.{1,8}过敏)/i;

/** Cut after a full stop that a space follows, so that a number or an address stays whole. */
export function sentencesOf(text: string): string[] {
  return text
    .split(/(?<=[.!?])(?<!\b(?:Mr|Mrs|Ms|Dr|St|vs|e\.g|i\.e)\.)\s+|(?<=[。！？])|\n/)
    .map((sentence) => sentence.trim())
    .filter(Boolean);
}

/** Whether a user's sentence is meant to hold beyond its turn. It errs towards yes, as that costs only a line. */
export function isInstruction(sentence: string): boolean {
  return INSTRUCTION.test(sentence);
}

export function importanceOfSentence(sentence: string): number {
  if (isInstruction(sentence)) return IMPORTANCE.instruction;
  if (PERSONAL.test(sentence)) return IMPORTANCE.personal;
  if (/\d{3}|\w@\w/.test(sentence)) return IMPORTANCE.figures;
  return isSmallTalk(sentence) ? IMPORTANCE.chatter : IMPORTANCE.request;
}

export function importanceOfCall({ state }: SkillCall): number {
  return state === CallState.SUCCEEDED || state === CallState.STARTED ? IMPORTANCE.result : IMPORTANCE.answer;
}

/** A finished turn as messages. Counts and importance follow from the text, so they are not stored. */
export function messagesOf({ request, exchanges, calls, answer, startedAt, endedAt }: PastTurn): Message[] {
  const message = (role: Message['role'], content: string, at: number, importance: number): Message => ({
    role,
    content,
    at,
    tokens: countTokens(content),
    importance,
  });
  const asked = sentencesOf(request).reduce((most, said) => Math.max(most, importanceOfSentence(said)), 0);
  const ended = endedAt || startedAt;
  return [
    message('user', request, startedAt, asked),
    ...exchanges.flatMap(({ question, reply, at }) => [
      message('assistant', question, at, IMPORTANCE.answer),
      message('user', reply, at, IMPORTANCE.request),
    ]),
    ...calls.map((call) => message('tool', callLine(call), ended, importanceOfCall(call))),
    message('assistant', answer, ended, Math.min(asked, IMPORTANCE.answer)),
  ];
}
