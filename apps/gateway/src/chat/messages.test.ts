import { expect, test } from 'vitest';
import { checked } from '../http/request.js';
import { chatBody, turnRequestOf } from './messages.js';

const turnOf = (...messages: object[]) => turnRequestOf(checked(chatBody, { messages }).messages, '');
const text = (said: string) => ({ type: 'text', text: said });

test('a part of an unknown type is passed over in the history', () => {
  const { history } = turnOf(
    { role: 'user', content: [text('Hi'), { type: 'video_url' }] },
    { role: 'assistant', content: [{ type: 'thinking', thinking: 'Hm.' }, text('Hello')] },
    { role: 'user', content: 'Again' },
  );
  expect(history).toMatchObject([{ content: 'Hi' }, { content: 'Hello' }]);
});

test('in the request or the instructions it is refused by name, as is a known part that is malformed', () => {
  const asked = { role: 'user', content: 'Hi' };
  expect(() => turnOf({ role: 'user', content: [{ type: 'video_url' }] })).toThrow('"video_url"');
  expect(() => turnOf({ role: 'system', content: [{ type: 'other' }] }, asked)).toThrow('"other"');
  expect(() => turnOf({ role: 'assistant', content: [{ type: 'text' }] }, asked)).toThrow('content.0.text');
});
