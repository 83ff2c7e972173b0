import { isInstruction, sentencesOf } from '@hermes/context';
import { USER, type Kind, type Statement } from './fact.js';
import { KNOWN_TOPICS } from './topics.js';

/** Well past the longest memory, so that one too long is refused and not cut. */
const READ_CHARS = 8000;
const OPENER = String.raw`(?:(?:ok(?:ay)?|hey|also|and|oh|btw|by the way|please|could you|can you),? )*`;
const REMEMBER = new RegExp(
  String.raw`^${OPENER}(?:remember|memori[sz]e|keep in mind|(?:don't|do not) forget)\b(?: (?:this|the following)(?= ?[:.]))?(?: that\b)?` +
    '|^(?:另外，?|对了，?)?请?你?(?:帮我)?(?:记住|记一下|记下来|记好|别忘了)(?:一下|了)?',
  'i',
);
const REMEMBER_AFTER =
  /(?:^|[,，;—] ?)(?:(?:so |please )*remember (?:that|this|it)(?:,? please)?|请?你?(?:帮我)?记住(?:这一?点|哦)?)[.!。！]?$/i;
const QUESTION = /[?？]$|[吗呢][。]?$/;
/** Where one sentence holds a second statement, or goes on to a request. */
const CLAUSE = /,? (?:and|but) (?:that )?(?=(?:my|I)\b)|[,;] (?=(?:my|I)\b)|[，；](?:而且|并且|还有)?(?=我)/i;
const ASKS = 'find|tell|show|give|book|suggest|recommend|what|help|list|write|send|check';
const THEN_A_REQUEST = new RegExp(
  String.raw`,? (?:and then|and now|then|so|and) (?:please )?(?:${ASKS})\b.*|，(?:然后|再)?(?:帮我|给我|请你|推荐).*`,
  'i',
);
/** What follows a value that is said on the way to a request: "I live in Porto, book me a taxi". */
const AFTER_A_VALUE = new RegExp(
  String.raw`(?:[,;]|,? (?:and|so|but)) (?:(?:and|so|then|now) )*(?:${ASKS}|please|(?:can|could|would) you|how|where|which|I(?: need| want| would|'d))\b.*|，(?:所以|那么?|然后)?(?:帮|给我|请|麻烦|推荐|我[想要]).*`,
  'i',
);
/** What comes after it is somebody else's text, handed over to be worked on. */
const PASTE_BEGINS =
  /[:：]$|^(?:```|>)|(?:\b(?:translate|summari[sz]e|proofread|rewrite|reply to)\b|翻译|总结|润色|改写)[^:：]{0,40}[:：]/i;
/** "My sister is a doctor" and "my sister is thirty" both hold, so these make no topic by themselves. */
const MANY_SIDED =
  /^(?:wife|husband|partner|son|daughter|mother|father|mom|dad|sister|brother|friend|boss|dog|cat|car|house|laptop|妻子|老婆|丈夫|老公|儿子|女儿|妈妈|爸爸|朋友|[姐妹哥弟]{2}|猫|狗)$/i;
const PASSING =
  /\b(?:today|tonight|tomorrow|(?:this|next) (?:week(?:end)?|month|morning|afternoon|evening|\w+day))\b|今天|今晚|明天|后天|[这本下]个?(?:周|星期|月)/i;
const STANDING =
  /^(?:please )?(?:(?:always|never)(?! (?:mind|the|an?|been|seen|heard|had|thought)\b)|from now on|going forward|in (?:the )?future)\b|^请?你?(?:以后|今后|从现在(?:起|开始)|始终|永远|一律)/i;
const LASTING =
  /^I(?:'m| am) (?:allergic|intolerant)\b|^I (?:really |usually |always )?(?:prefer|love|hate|dislike|never eat|don't eat|like) (?!(?:it|this|that|you|your|the|to know)\b)|^I have (?:an? |two |three |\d )(?:dog|cat|son|daughter|kid|child)|^我(?:对.+过敏|(?:比较|很|更|最|不)?喜欢(?![这那你它])|不能?吃)/i;
/** What is said of "my …" in passing is more often about the task at hand than about the user. */
const OF_THE_MOMENT =
  /\b(?:question|problem|issue|request|point|guess|answer|code|file|bad|mistake)\b|问题|意思|代码|文件/i;
/** "My build is failing". In lower case, so that Beijing is none. */
const A_STATE =
  /^(?:(?:still|so|too|very) )?(?:[a-z]+ing|late|broken|slow|down|stuck|wrong|empty|full|dead)\b/;

/** What a message asks to have remembered. Empty if it asks for no such thing. */
export function askedToRemember(message: string): Statement[] {
  const sentences = sentencesOf(message.slice(0, READ_CHARS).replaceAll('’', "'"));
  // Further in, it is more likely part of a pasted text.
  for (const [at, sentence] of sentences.slice(0, 3).entries()) {
    const opening = REMEMBER.exec(sentence)?.[0];
    const rest = sentence.slice(opening?.length ?? 0).replace(/^[\s:：,，.。]+/, '');
    if (opening && (rest || /[:：]$|following/.test(sentence))) {
      const asks = QUESTION.test(sentence) && !/(?:could|can) you.* that$/i.test(opening);
      if (asks || /^(?:when|what|how|where|who|why|me)\b/i.test(rest)) return [];
      const listed = /^ ?[:：]/.test(sentence.slice(opening.length)) || !rest;
      const more = sentences
        .slice(at + 1)
        .filter((next) => !QUESTION.test(next) && (listed || isAboutUser(next)));
      return [rest.replace(THEN_A_REQUEST, ''), ...more].flatMap(readStatements);
    }
    if (REMEMBER_AFTER.test(sentence)) {
      const said = sentence.replace(REMEMBER_AFTER, '') || sentences[at - 1];
      return said ? readStatements(said) : [];
    }
    if (PASTE_BEGINS.test(sentence)) break;
  }
  return [];
}

/** With no model: the lasting things that a message says of its writer. It errs towards leaving out. */
export function lastingStatements(message: string): Statement[] {
  const sentences = sentencesOf(message.replaceAll('’', "'"));
  const pasted = sentences.findIndex((sentence) => PASTE_BEGINS.test(sentence));
  return (pasted < 0 ? sentences : sentences.slice(0, pasted))
    .filter((sentence) => !QUESTION.test(sentence) && sentence.length <= 300)
    .flatMap((sentence) =>
      readStatements(sentence.replace(/^(?:(?:hi|hello|hey|btw|by the way|also),? |你好，|对了，)+/i, '')),
    )
    .filter(({ topic, value }) =>
      topic
        ? !OF_THE_MOMENT.test(topic) && !A_STATE.test(value)
        : LASTING.test(value) || STANDING.test(value),
    )
    .filter(({ subject }) => subject !== '')
    .map((found) => (found.topic ? { ...found, value: found.value.replace(AFTER_A_VALUE, '') } : found));
}

/** A sentence as one statement or several. What fits no pattern is kept whole, with no topic. */
export function readStatements(sentence: string): Statement[] {
  const text = sentence.trim().replace(/^[-*•] |[.!?。！]+$/g, '');
  const clauses = text.replace(/^(I .+? and) (?=work (?:at|for|as) |live in )/i, '$1 I ').split(CLAUSE);
  const apart = clauses.length > 1 && clauses.every(isAboutUser);
  return (apart ? clauses : [text])
    .filter((clause) => clause.trim())
    .map((clause) => readClause(clause.trim()));
}

function isAboutUser(text: string): boolean {
  return /^(?:my|our|I(?! (?:need|want|would)\b|'d))\b|^我(?![想要])/i.test(text);
}

function readClause(text: string): Statement {
  const kind: Kind = PASSING.test(text) ? 'event' : 'fact';
  const about = (topic: string, value: string, subject = USER): Statement => ({
    kind,
    subject,
    topic,
    value,
  });
  for (const { names, said } of KNOWN_TOPICS) {
    const value = said?.exec(text.replace(AFTER_A_VALUE, ''))?.slice(1).find(Boolean);
    if (value) return about(names[/\p{sc=Han}/u.test(text) ? 1 : 0] ?? '', value);
  }
  const [, whose, owner, topic, value] =
    /^(my|our|the) (?:([\w -]{1,30})'s )?([\w-]+(?: [\w-]+){0,4}?) (?:is|are|has changed to)(?: now)? (?!not\b)(.+)/i.exec(
      text,
    ) ??
    /^(我)们?(?:的|(?=最|生日|邮箱|电话|手机))(?:((?!最)[^的，]{1,6})的)?([^，]{1,14}?)(?:现在)?(?:(?<!不)是|改成了?|改为|换成了?|叫)(.+)/.exec(
      text,
    ) ??
    [];
  if (topic && value && !MANY_SIDED.test(topic)) {
    return about(topic, value, owner ?? (whose?.toLowerCase() === 'the' ? '' : USER));
  }
  const [, preferred, thing] = /^I (?:now )?prefer ((?!to )[\w-]+ (?:[\w-]+ )?(\w+s))$/i.exec(text) ?? [];
  if (preferred) return about(`preferred ${thing}`, preferred);

  const order = text.replace(/^to /i, '');
  if (order !== text && !isInstruction(order)) return { ...about('', text), kind: 'event' };
  return !isAboutUser(text) && isInstruction(order)
    ? { ...about('', order), kind: 'instruction' }
    : about('', text);
}
