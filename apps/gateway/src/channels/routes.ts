import { HermesError } from '@hermes/errors';
import type { Platform } from '@hermes/platform';
import type { FastifyInstance } from 'fastify';
import { documented } from '../http/documented.js';
import { openDeliveries } from './deliveries.js';
import { runTask } from './run-task.js';
import { slackChannel } from './slack.js';

/** Anyone can reach these routes, and a body is read before its signature is checked. */
const MAX_BODY_BYTES = 2 ** 20;
const MAX_RUNNING = 500;
const DRAIN_MS = 5000;

/** A source wants its reply within seconds, so a task is claimed, acknowledged, and only then run. */
export function addChannelRoutes(app: FastifyInstance, platform: Platform): void {
  const channels = [slackChannel(platform)].filter((channel) => channel !== undefined);
  if (channels.length === 0) return;
  const claim = openDeliveries(platform);
  const running = new Map<Promise<unknown>, AbortController>();

  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.addHook('onClose', async () => {
    const reason = new HermesError('unavailable', 'The server is restarting. Send your message again.');
    const cut = setTimeout(() => running.forEach((controller) => controller.abort(reason)), DRAIN_MS);
    await Promise.all(running.keys());
    clearTimeout(cut);
  });

  for (const channel of channels) {
    const doc = documented({
      summary: `Take a signed event from ${channel.name}`,
      body: ['application/json', 'application/x-www-form-urlencoded'],
      reply: 'application/json',
      open: true,
    });
    const options = { ...doc, bodyLimit: MAX_BODY_BYTES };
    app.post<{ Body?: Buffer }>(`/v1/channels/${channel.name}`, options, async ({ body, headers }) => {
      const { task, reply = {} } = channel.receive(body ?? Buffer.alloc(0), headers);
      if (task && running.size >= MAX_RUNNING)
        throw new HermesError('overloaded', 'Too many messages are being answered.');
      if (task && (await claim(`${channel.name}:${task.id}`))) {
        const controller = new AbortController();
        const work: Promise<unknown> = runTask(platform, channel, task, controller.signal)
          .catch((err: unknown) => platform.logger.error({ err }, `An answer did not reach ${channel.name}`))
          .finally(() => running.delete(work));
        running.set(work, controller);
      }
      return reply;
    });
  }
}
