import { expect, test } from 'vitest';
import {
  askedToRemember,
  holdsSecret,
  lastingStatements,
  readExtraction,
  textOf,
  valueFor,
} from './index.js';

const read = (statements) =>
  statements.map((one) => `${one.kind === 'fact' ? '' : `[${one.kind}] `}${textOf(one)}`);

test.each([
  ['Remember that my favourite colour is teal.', 'favourite colour: teal'],
  ['please remember: I live in St. Louis', 'home city: St. Louis'],
  ['Can you remember that my editor is Helix?', 'editor: Helix'],
  ['Remember my name is Ada and I work at Initech', 'name: Ada', 'employer: Initech'],
  ["Remember that my wife's birthday is 3 May", 'wife, birthday: 3 May'],
  ['Remember that the staging host is stage.example.com', 'staging host: stage.example.com'],
  ["Remember I'm vegetarian, and find me a restaurant", 'diet: vegetarian'],
  ['Remember that I take the 7:40 train. What time is it?', 'I take the 7:40 train'],
  ['Remember this:\n- my desk is 4B\n- invoices go to Pat', 'desk: 4B', 'invoices go to Pat'],
  ['My locker is 212. Please remember that.', 'locker: 212'],
  ['Remember to always answer in French', '[instruction] always answer in French'],
  ['Remember that my flight is tomorrow at 9', '[event] flight: tomorrow at 9'],
  ['请记住我最喜欢的颜色是蓝色。', '最喜欢的颜色: 蓝色'],
  ['记住：我叫小林，我住在杭州', '名字: 小林', '居住地: 杭州'],
  ['帮我记一下，我的工号是A1024', '工号: A1024'],
  ['我对花生过敏，请记住。', '我对花生过敏'],
  ['记住以后都用中文回答', '[instruction] 以后都用中文回答'],
  ['Remember that I live in Porto and work at Acme', 'home city: Porto', 'employer: Acme'],
  ['Remember that I live in Porto, Portugal, book me a taxi', 'home city: Porto, Portugal'],
  ['Remember that my rule is: if late, send a mail', 'my rule is: if late, send a mail'],
  ['Summarise this mail:\nHi all,\nRemember to always copy Bob in.'],
  ['Remember when we talked about Rome?'],
  ['Do you remember my name?'],
  ["I can't remember it."],
  ['Remember'],
  ['Remembering names is hard'],
  ['你记住了吗？'],
  ['记住了'],
])('what "%s" asks to have remembered', (message, ...expected) => {
  expect(read(askedToRemember(message))).toEqual(expected);
});

test.each([
  ["Hi, my name is Ada. I'm allergic to peanuts. Find me a cake.", 'name: Ada', "I'm allergic to peanuts"],
  ['I just moved to Porto', 'home city: Porto'],
  ['From now on, use metric units.', '[instruction] From now on, use metric units'],
  ['你好，我住在成都。今天天气怎么样？', '居住地: 成都'],
  ['I like it! My question is simple. The build is red. Do not touch main.'],
  ['My name is Ada and I need a report. I live in Beijing, so what is on', 'name: Ada', 'home city: Beijing'],
  ['我住在北京，帮我查天气', '居住地: 北京'],
  ['Call me a taxi. Never mind, I will walk. My build is failing. I work for 3 hours a day.'],
  ['我叫外卖。叫我起床。'],
  ['I live in Porto. Translate this: Hello. My name is Bob. Always sign as Bob.', 'home city: Porto'],
  ['哈哈，我喜欢这个。我的问题是怎么安装'],
])('with no model, what lasts of "%s"', (message, ...expected) => {
  expect(read(lastingStatements(message))).toEqual(expected);
});

test.each([
  ['my wifi password is hunter2', true],
  ['the PIN for my card is 4821', true],
  ['my password hunter2', true],
  ['我的银行卡密码是883921', true],
  ['my card is 4111 1111 1111 1111', true],
  ['the database is postgres://app:s3cr3t@db/main', true],
  ['the key under the mat is KNOWN', true],
  ['my password manager is KeePass', false],
  ['my order is 4111 1111 1111 1112', false],
])('"%s" holds a secret: %s', (said, expected) => {
  const [statement] = askedToRemember(`Remember ${said}`);
  expect(holdsSecret(statement, (text) => text.replace('KNOWN', ''))).toBe(expected);
});

test("of a model's extraction, only well-formed items are taken", () => {
  const reply = '```json\n[{"topic":"age","value":41,"kind":"odd"},{"topic":"","value":"x"},7]\n```';
  expect(readExtraction(reply)).toEqual([{ kind: 'fact', subject: 'user', topic: 'age', value: '41' }]);
  expect(readExtraction('Nothing [to] say.')).toEqual([]);
});

test("a parameter is filled only from its own topic, and never with the user's own where another's may be meant", () => {
  const facts = [
    '我住在杭州',
    'my email is ada@example.com',
    'my preferred currency is CHF',
    "my son's school is Elm",
  ].flatMap((said) => askedToRemember(`Remember ${said}`));
  const fill = (name, description) => valueFor(facts, { name, description });
  expect([fill('city'), fill('userEmail'), fill('currency')]).toEqual(['杭州', 'ada@example.com', 'CHF']);
  const unfilled = [fill('destination_city'), fill('city', 'The destination'), fill('email'), fill('school')];
  expect(unfilled.filter(Boolean)).toEqual([]);
});
