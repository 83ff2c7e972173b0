import type { Statement } from './fact.js';

interface KnownTopic {
  /** In English, in Chinese, then other names for it. */
  names: string[];
  /** How it is said without its name. The value is the first group that matches. */
  said?: RegExp;
  /** Requests that it bears on, though they may share no word with it. */
  cue: RegExp;
}

/** The topics that most users speak of. Any other is known by its own words. */
export const KNOWN_TOPICS: KnownTopic[] = [
  {
    names: ['name', '名字', 'full name', '姓名'],
    said: /^(?:call me|I(?:'m| am) called|I go by) (?!(?:an?|the|back|at|on|in|after|before|when|if|now|later|today|tonight|tomorrow)\b)(.+)|^(?:我叫|叫我)(?![你他她了的个一去来]|外卖|起床|.{0,2}车)(.{1,12})$/i,
    cue: /\b(?:my name|who am I|call me|introduce me|sign (?:it|off))\b|我是谁|我叫|我的名字|称呼我|署名/i,
  },
  {
    names: ['home city', '居住地', 'city', 'location', 'home', 'residence', '城市', '所在城市'],
    said: /^I(?:'m|'ve| am| have)?(?: now| just| recently| currently)? (?:live in|living in|based in|moved to(?! the [a-z]+ (?:step|page|one)\b)) (?!(?:an?|another) )(.+?)(?: now)?$|^我(?:们|家)?(?:现在|目前|最近|已经|刚)?(?:住在|搬到了?|搬去了?)(.+?)了?$/i,
    cue: /\b(?:I live|am I (?:based|living)|my (?:city|town|area)|near me|nearby|weather)\b|住在?哪|我.{0,4}城市|附近|天气/i,
  },
  {
    names: ['employer', '工作单位', 'company', 'workplace', '公司'],
    said: /^I (?:now )?work (?:at|for) (?!night\b|home\b|\d+ )(.+?)(?: now)?$|^我(?:现在|目前)?在(.+?)(?:工作|上班)了?$/i,
    cue: /\b(?:I work|my (?:company|employer))\b|哪.{0,3}(?:工作|上班)|我的?(?:公司|单位)/i,
  },
  {
    names: ['job', '职业', 'occupation', 'profession', 'job title'],
    said: /^I (?:now )?work as (?:an? )?(.+)|^我是一[名位](.+)/i,
    cue: /\b(?:for a living|my (?:job|profession|occupation))\b|我的(?:职业|工作)|我是做什么/i,
  },
  {
    names: ['diet', '饮食'],
    said: /^I(?:'m| am) (?:an? )?((?:now |no longer |not )?(?:an? )?(?:vegetarian|vegan|pescatarian))(?: now)?$|^我(?:现在)?((?:不再?)?吃素|不?是素食(?:主义)?者)了?$/i,
    cue: /\b(?:eat|food|meals?|lunch|dinner|breakfast|restaurants?|recipes?|cook|menu|snacks?)\b|吃|餐|菜|饭|食/i,
  },
  {
    names: ['age', '年龄'],
    said: /^I(?:'m| am) (\d{1,3})(?: years old)?$|^我(?:今年)?(\d{1,3})岁了?$/i,
    cue: /\bhow old am I\b|我.{0,3}(?:多大|几岁)/i,
  },
  {
    names: ['birthday', '生日', 'date of birth', 'birth date'],
    said: /^I was born on (.+)/i,
    cue: /\b(?:my birthday|was I born)\b|我.{0,5}(?:生日|出生)/i,
  },
  { names: ['time zone', '时区', 'tz'], cue: /\b(?:time ?zone|what time|local time)\b|时区|几点/i },
  {
    names: ['email', '邮箱', 'email address', '电子邮件', '邮箱地址'],
    cue: /\b(?:my e-?mail|e-?mail me)\b|我的邮箱/i,
  },
  {
    names: ['phone', '电话', 'phone number', 'mobile number', '电话号码', '手机号', '手机号码'],
    cue: /\bmy (?:phone|mobile|number)\b|我的(?:电话|手机号)/i,
  },
];

function squeezed(text: string): string {
  const plain = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\b(fav|col)our/g, '$1or');
  return plain.replace(/\b(?:my|the|new|current)\b|新的|现在的|的|[\s_'’.,!。，！-]/g, '');
}

const BY_NAME = new Map(KNOWN_TOPICS.flatMap((topic) => topic.names.map((name) => [squeezed(name), topic])));
const DIET = BY_NAME.get('diet');

export function topicKey(topic: string): string {
  return BY_NAME.get(squeezed(topic))?.names[0] ?? squeezed(topic);
}

/** Two statements with the same key cannot both hold. */
export function keyOf({ kind, subject, topic, value }: Statement): string {
  return JSON.stringify([
    kind === 'lesson',
    squeezed(subject),
    topicKey(topic),
    topic ? '' : value.toLowerCase(),
  ]);
}

export function cueOf({ topic, value }: Statement): RegExp | undefined {
  if (/allerg|intoleran|(?:n't|not|never) eat|过敏|不能?吃|忌口/i.test(`${topic} ${value}`)) return DIET?.cue;
  return BY_NAME.get(squeezed(topic))?.cue;
}
