import { devNull } from 'node:os';
import { loadConfig } from '@hermes/config';
import { expect, test } from 'vitest';
import { redactorOf } from './index.js';

const SECRET = 'p4ss/"w0rd"+é\\x';
const redactorWith = (env: Record<string, string>) =>
  redactorOf({ config: loadConfig({ file: devNull, dataDir: '/', env }), env });

test('a known secret goes in each of its usual encodings', () => {
  const { text } = redactorWith({ CRM_TOKEN: SECRET });
  const bytes = Buffer.from(SECRET);
  for (const spelling of [
    SECRET,
    encodeURIComponent(SECRET),
    JSON.stringify(SECRET).slice(1, -1),
    bytes.toString('hex'),
    bytes.toString('base64url'),
  ])
    expect(text(`a ${spelling} b`)).toBe('a [redacted] b');
});

test('a known secret goes from within a longer base64 text, and from JSON held in JSON', () => {
  const { text, json } = redactorWith({ CRM_TOKEN: SECRET });
  for (const whole of [`${SECRET}\n`, `ann:${SECRET}`, `anna:${SECRET}`, `annie:${SECRET}!`]) {
    const left = text(Buffer.from(whole).toString('base64')).split('[redacted]');
    expect([left.length, left.join('').length <= 13]).toEqual([2, true]);
  }
  const held = (token: string) => JSON.stringify({ stdout: JSON.stringify({ token }) });
  expect(json(held(SECRET))).toBe(held('[redacted]'));
});

test('JSON stays JSON, with secrets gone from keys, numbers and the start of a line', () => {
  const { json } = redactorWith({ CRM_TOKEN: SECRET, PIN_SECRET: '90817263' });
  const key = `sk-${'a1'.repeat(20)}`;
  const given = JSON.stringify({
    [SECRET]: [90817263, `x\n${key}`],
    inner: JSON.stringify({ SECRET, text: `x\n${key}` }),
  });
  expect(JSON.parse(json(given))).toEqual({
    '[redacted]': ['[redacted]', 'x\n[redacted]'],
    inner: '{"SECRET":"[redacted]","text":"x\\n[redacted]"}',
  });
});

test('a private key goes whole, and a log line keeps its line break', () => {
  const pem = [
    '-----BEGIN',
    'PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nabc=\n-----END',
    'PRIVATE KEY-----',
  ].join(' ');
  expect(redactorWith({}).json(`${JSON.stringify({ msg: `${pem}!` })}\n`)).toBe('{"msg":"[redacted]!"}\n');
});

test('the header of a private key does not hide the words after it', () => {
  const command = ['echo -----BEGIN', 'PRIVATE KEY-----\nrm -rf reports'].join(' ');
  expect(redactorWith({}).text(command)).toBe(command);
});

test('text with no secret is left byte for byte', () => {
  const { json } = redactorWith({ HERMES_MODEL_API_KEY: 'ollama', SSH_KEY_PATH: '/home/me/.ssh' });
  const given = `{ "n": 12345678901234567890, "t": "ollama /home/me/.ssh task-${'a1'.repeat(20)}" }`;
  expect(json(given)).toBe(given);
});

test("a database URL's password and a secret added later are known", () => {
  const redactor = redactorWith({ HERMES_DATABASE_URL: 'postgres://u:Hunter%4022@localhost/db' });
  expect(redactor.text('Hunter%4022 Hunter@22 Later-33')).toBe('[redacted] [redacted] Later-33');
  redactor.add('Later-33');
  expect(redactor.text('Later-33')).toBe('[redacted]');
});

test('a variable that the configuration names as a key is a secret, whatever it is called', () => {
  const { text } = redactorWith({ HERMES_MODEL_FALLBACK_API_KEY_ENV: 'STANDBY', STANDBY: SECRET });
  expect(text(`a ${SECRET} b`)).toBe('a [redacted] b');
});
