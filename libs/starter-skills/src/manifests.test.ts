import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileTrigger, schemaProblem } from '@hermes/skill-format';
import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, expect, test } from 'vitest';
import { call, cleanUp, hasPython, skills } from './harness.js';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from './index.js';

afterAll(cleanUp);

test.each(skills)('$id loads with no warning, can run, and has examples in both languages', (skill) => {
  expect(skill.warnings).toEqual([]);
  expect(skill.run.case).toBeDefined();
  expect(schemaProblem(skill.parametersJson)).toBeUndefined();
  expect(new Set(skill.examples.map((text) => /\p{Script=Han}/u.test(text))).size).toBe(2);
});

test('the built-in file skills use the workspace and need no Python', () => {
  for (const name of BUILT_IN_FILE_SKILLS) {
    expect(skills.find(({ id }) => id === name)).toMatchObject({ workspace: true, run: { case: 'node' } });
  }
});

test.each(['workspace.mjs', 'text.mjs'])('every copy of %s is the same', (file) => {
  const copies = skills
    .filter(({ files }) => files.includes(file))
    .map(({ id }) => readFileSync(join(STARTER_SKILLS_FOLDER, id, file), 'utf8'));
  expect(copies.length).toBeGreaterThan(1);
  expect(new Set(copies).size).toBe(1);
});

/** Each skill that claims the request, with the arguments that its first matching trigger takes. */
function claims(request) {
  return skills.flatMap(({ id, triggers }) => {
    const match = triggers.map((pattern) => compileTrigger(pattern).exec(request)).find(Boolean);
    const given = Object.entries(match?.groups ?? {}).filter(([, text]) => text);
    const typed = given.map(([key, text]) => [key, key === 'value' ? Number(text) : text]);
    return match ? [[id, Object.fromEntries(typed)]] : [];
  });
}

test.each([
  ['what time is it', 'current-time', {}],
  ['What time is it in Tokyo?', 'current-time', { timezone: 'Tokyo' }],
  ["what's the time in New York right now?", 'current-time', { timezone: 'New York' }],
  ['what time is it now in the UK, please', 'current-time', { timezone: 'the UK' }],
  ['time in America/Sao_Paulo', 'current-time', { timezone: 'America/Sao_Paulo' }],
  ['what time is it in UTC+5:30?', 'current-time', { timezone: 'UTC+5:30' }],
  ["what is today's date?", 'current-time', {}],
  ['东京现在几点', 'current-time', { timezone: '东京' }],
  ['现在几点了？', 'current-time', {}],
  ['list my files', 'list-files', {}],
  ['工作区里有哪些文件？', 'list-files', {}],
  ['read notes.txt', 'read-file', { path: 'notes.txt' }],
  ['Read the file docs/plan.md.', 'read-file', { path: 'docs/plan.md' }],
  ['读取 notes.txt', 'read-file', { path: 'notes.txt' }],
  ['what is the date in 30 days?', 'date-math', { add: '30 days' }],
  ['what day was it 2 weeks ago', 'date-math', { subtract: '2 weeks' }],
  ['how many days until December 25?', 'date-math', { until: 'December 25' }],
  ['30天后是几号', 'date-math', { add: '30天' }],
  ['距离2027年1月1日还有多少天', 'date-math', { until: '2027年1月1日' }],
])('"%s" goes to %s', (request, skill, args) => {
  expect(claims(request)).toEqual([[skill, args]]);
});

async function expectAnswer(request, answer) {
  const [claim, ...others] = claims(request);
  expect(others).toEqual([]);
  const { summary, _display } = await call(...claim);
  expect(_display ?? summary).toContain(answer);
}

test.each([
  ['what is 17*23', '= 391'],
  ['15% of 80', '= 12'],
  ['What is 15 percent of 1,200?', '= 180'],
  ['calculate (2 + 3) * -4', '= -20'],
  ['2+2', '= 4'],
  ['what is 10/4?', '= 2.5'],
  ['what is 6 times 7', '= 42'],
  ['what is the square root of 144?', '= 12'],
  ['123乘以456等于多少', '= 56088'],
  ['计算（3+5）*12', '= 96'],
  ['convert 5 miles to km', '8.04672 km'],
  ['what is 212°F in Celsius?', '100 °C'],
  ['12 in in cm', '30.48 cm'],
  ['how many ounces are in 2 pounds?', '32 oz'],
  ['5英里等于多少公里？', '8.04672 km'],
  ['把100摄氏度换算成华氏度', '212 °F'],
])('"%s" is answered by its trigger alone', expectAnswer);

suiteThatNeeds({ Python: hasPython }, 'date triggers', () => {
  test.each([
    ['how many days between 2025-01-01 and March 15, 2025?', '73 days after'],
    ['what day of the week is 4 July 2027?', 'Sunday'],
    ['what is 3 weeks before 2025-01-01', '11 December 2024'],
    ['when is 10 business days after March 3rd, 2025?', '17 March 2025'],
    ['2024年10月1日是星期几', 'Tuesday'],
  ])('"%s" is answered by its trigger alone', expectAnswer);
});

test('every place that the Chinese time trigger lists is one that the skill knows', async () => {
  const { zonesOf } = await import('../skills/current-time/places.mjs');
  const { triggers } = skills.find(({ id }) => id === 'current-time');
  const places = /<timezone>(中国[^)]+)/.exec(triggers.join())[1].split('|');
  expect(places.filter((place) => zonesOf(place).length === 0)).toEqual([]);
});

test.each([
  'read sales.xlsx and total the revenue column',
  'read sales.xlsx',
  'read notes.txt and summarise it',
  '读取notes.txt并翻译成英文',
  'list files larger than 1 MB',
  'what time is it in Tokyo and London?',
  'what time is it in Tokyo tomorrow',
  'what time is it in Tokyo when it is 5pm in Paris?',
  'what time is it in seconds',
  'what time is the meeting?',
  'time',
  '会议几点',
  '明天东京几点日出',
  'what is 17*23 in binary?',
  'what is 2+2 and why',
  'what is 9/11?',
  'what is 2024-01-15',
  '555-1234',
  '+1 555-123-4567',
  '3/4',
  '1920x1080',
  '42',
  'convert 5 pounds to euros',
  'convert 100 USD to EUR',
  'convert 5 miles to km and save it',
  '100美元等于多少人民币',
  'how many days until my birthday?',
  'how many days until sprint 12',
  'how many days until marathon 2',
  'what is the weather 3 days from now',
  '2 days ago',
  '3 days from now',
])('"%s" is left to the model', (request) => {
  expect(claims(request)).toEqual([]);
});

test('long near misses do not make a trigger backtrack without end', () => {
  for (const piece of ['1+', '(1) ', '1,000', '1 ', 'm to ', 'in ', '(', '1', '1 in ', '米等于多少']) {
    for (const opening of ['', 'what is ', 'how many ', 'convert 1', 'what time is it in ']) {
      expect(claims(`${opening}${piece.repeat(200)}~`)).toEqual([]);
    }
  }
});
