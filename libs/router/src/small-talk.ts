import { wordsOf } from './words.js';

const LATIN = [
  'hi|hello|hey|hiya|howdy|yo|greetings|bye|goodbye|farewell|cheers|thx|lol|(?:ha)+h?|sorry|hola|bonjour|merci|gracias|danke',
  'good (?:morning|afternoon|evening|night|day|bye|job|work)|well done|nice work|never ?mind|take care|no worries',
  '(?:no,? |many )?(?:thanks|thank you)(?: (?:so|very) much| a lot| again)?(?: for (?:(?:all )?(?:your|the) (?:help|time)|everything))?',
  "how(?: are|'re) (?:you|things)(?: doing)?(?: today)?|how(?:'s| is| was) (?:it going|your day)|what'?s up",
  '(?:nice|good|glad|pleased) to (?:meet|see) you|(?:see|talk to) you(?: later| soon| tomorrow)?',
  "have a (?:nice|good|great|lovely) (?:day|one|evening|night|weekend)|who are you|you're welcome",
  "that(?:'s| is| will be|'ll be) (?:all|it)(?: for (?:now|today))?",
].join('|');
const UNSPACED = [
  '[你您]好[吗啊呀]?|嗨|哈喽|在吗|(?:早上|上午|中午|下午|晚上)好|[早晚]安|(?:非常)?(?:谢谢|感谢|多谢)[你您]?(?:的帮助)?|再见|拜拜|辛苦了|哈哈+|你是谁',
  'こんにちは|こんばんは|おはよう(?:ございます)?|ありがとう(?:ございま(?:す|した))?|さようなら',
  '안녕(?:하세요)?|감사합니다|고마워요?',
].join('|');
const PLEASANTRY = new RegExp(String.raw`\b(?:${LATIN})\b|${UNSPACED}`, 'giu');
/** Harmless beside a pleasantry. Alone, or with a "yes", they may answer a question. */
const FILLER =
  /\b(?:there|again|all|everyone|friend|and|oh|ok|okay|great|cool|nice|perfect|awesome)\b|好的|[啊呀啦了]/giu;

/** Whether a message is nothing but greetings, thanks or goodbyes. Looser chat is left to the fitted gate. */
export function isSmallTalk(query: string): boolean {
  const text = query.replaceAll('’', "'");
  const rest = text.replace(PLEASANTRY, ' ');
  return !/[\p{L}\p{N}]/u.test(rest === text ? rest : rest.replace(FILLER, ' '));
}

/** The words of feelings, opinions and chatter. A skill may hold any of them, so they only weigh on the gate. */
const CHATTY = `feel think know guess mean hope wish like love hate enjoy believe wonder agree mind care
    good great nice fine cool awesome amazing wonderful lovely bad awful happy sad glad tired bored busy
    funny fun interesting strange weird right wrong true sure maybe ok okay yes yeah no not nope well oh wow
    hi hello hey thanks sorry bye say tell talk chat joke go come back wait see sound seem help appreciate
    day today morning night week now again ever never always sometimes still much lot little bit long
    thing something anything nothing everything someone anybody people person life yourself real one
    觉得 感觉 心情 喜欢 讨厌 开心 高兴 难过 无聊 有点 累 忙 困 真 太 好 很 不错 聊天 没事 算了 知道 什么 怎么样 今天 哈 嗯 哦`;
/** Made at first use, which keeps it out of a command's start. */
let chatty: Set<string> | undefined;

/** The share of a message's words that are mere chatter; 1 if it has no words at all. */
export function chattiness(words: string[]): number {
  const known = (chatty ??= new Set(wordsOf(CHATTY)));
  return words.length === 0 ? 1 : words.filter((word) => known.has(word)).length / words.length;
}
