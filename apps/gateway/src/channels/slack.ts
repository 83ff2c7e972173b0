import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import * as z from 'zod';
import type { Channel, Task } from './channel.js';
import { slackPoster } from './slack-post.js';

const MAX_AGE_SECONDS = 300;

const handshake = z.object({ type: z.literal('url_verification'), challenge: z.string() });

const spoken = z.object({
  team_id: z.string(),
  is_ext_shared_channel: z.boolean().optional(),
  event: z.object({
    type: z.enum(['app_mention', 'message']),
    // Edits, joins and the like are not requests, and answering a bot could go on for ever.
    subtype: z.enum(['file_share', 'thread_broadcast']).optional(),
    bot_id: z.null().optional(),
    channel_type: z.string().optional(),
    channel: z.string(),
    user: z.string(),
    user_team: z.string().optional(),
    text: z.string(),
    ts: z.string(),
    thread_ts: z.string().optional(),
  }),
});

const clicked = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }),
  message: z.object({ ts: z.string(), thread_ts: z.string() }),
  actions: z.tuple([
    z.object({ action_id: z.enum(['approve', 'deny']), value: z.string(), action_ts: z.string() }),
  ]),
});

/** Undefined unless its secrets are set. */
export function slackChannel({ config, env }: Platform): Channel | undefined {
  const { slack } = config.channels;
  const [token, secret] = [env[slack.bot_token_env], env[slack.signing_secret_env]];
  if (!token && !secret) return undefined;
  if (!token || !secret)
    throw new HermesError(
      'invalid_config',
      `Slack needs both ${slack.bot_token_env} and ${slack.signing_secret_env}.`,
    );
  return {
    name: 'slack',
    team: slack.team,
    receive(body, headers) {
      checkSignature(secret, body, headers);
      const payload = payloadOf(body.toString(), headers);
      const { data: greeting } = handshake.safeParse(payload);
      if (greeting) return { reply: { challenge: greeting.challenge } };
      return { task: messageIn(payload) ?? clickIn(payload) };
    },
    answer: slackPoster(token, slack.api_url),
  };
}

function checkSignature(secret: string, body: Buffer, headers: IncomingHttpHeaders): void {
  const time = String(headers['x-slack-request-timestamp']);
  const given = Buffer.from(String(headers['x-slack-signature']));
  const due = Buffer.from(
    `v0=${createHmac('sha256', secret).update(`v0:${time}:`).update(body).digest('hex')}`,
  );
  const fresh = Math.abs(Date.now() / 1000 - Number(time)) <= MAX_AGE_SECONDS;
  if (!fresh || given.length !== due.length || !timingSafeEqual(given, due))
    throw new HermesError(
      'unauthenticated',
      "Slack's signature is missing, wrong or more than five minutes old.",
    );
}

/** Events come as JSON, and clicks as JSON in a form. */
function payloadOf(body: string, headers: IncomingHttpHeaders): unknown {
  const isForm = headers['content-type']?.includes('x-www-form-urlencoded');
  try {
    return JSON.parse(isForm ? (new URLSearchParams(body).get('payload') ?? '{}') : body);
  } catch {
    throw new HermesError('invalid_request', 'The body is not JSON.');
  }
}

function messageIn(payload: unknown): Task | undefined {
  const { data } = spoken.safeParse(payload);
  if (!data || (data.event.type === 'message' && data.event.channel_type !== 'im')) return undefined;
  // People of other organisations in a shared channel are not of the team.
  if (data.is_ext_shared_channel && data.event.user_team !== data.team_id) return undefined;
  const { channel, user, text, ts, thread_ts = ts } = data.event;
  // By message and not by event, as one message can raise two.
  return {
    id: `${channel}:${ts}`,
    user,
    request: { text: plainText(text) },
    thread: `${channel}:${thread_ts}`,
  };
}

function clickIn(payload: unknown): Task | undefined {
  const { data } = clicked.safeParse(payload);
  if (!data) return undefined;
  const {
    user,
    channel,
    message,
    actions: [action],
  } = data;
  return {
    id: `${channel.id}:${message.ts}:${user.id}:${action.action_ts}`,
    user: user.id,
    request: { approvalIds: action.value.split(' '), approve: action.action_id === 'approve' },
    thread: `${channel.id}:${message.thread_ts}`,
  };
}

/** Without the opening mention, and with links and signs as they were typed. */
function plainText(text: string): string {
  return text
    .replace(/^\s*<@\w+>[\s,:]*/, '')
    .replace(/<(?:mailto:)?([^<>|@#!][^<>|]*)(?:\|[^<>]*)?>/g, '$1')
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&amp;', '&');
}
