import type { Platform } from '@hermes/platform';
import type { FastifyInstance } from 'fastify';
import { documented } from '../http/documented.js';
import { Inbox } from './inbox.js';
import { slackChannel } from './slack.js';

/** Anyone can reach these routes, and a body is read before its signature is checked. */
const MAX_BODY_BYTES = 2 ** 20;

export function addChannelRoutes(app: FastifyInstance, platform: Platform): void {
  const channels = [slackChannel(platform)].filter((channel) => channel !== undefined);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  for (const channel of channels) {
    const inbox = new Inbox(platform, channel);
    app.addHook('onClose', () => inbox.close());
    const doc = documented({
      summary: `Take a signed event from ${channel.name}`,
      body: ['application/json', 'application/x-www-form-urlencoded'],
      reply: 'application/json',
      open: true,
    });
    const options = { ...doc, bodyLimit: MAX_BODY_BYTES };
    app.post<{ Body?: Buffer }>(`/v1/channels/${channel.name}`, options, async ({ body, headers }) => {
      const { task, reply = {} } = channel.receive(body ?? Buffer.alloc(0), headers);
      if (task) await inbox.take(task);
      return reply;
    });
  }
}
