import { runApp } from '@hermes/standalone';
import { listen } from './gateway.js';
import { startGateway } from './start.js';

await runApp('gateway', async ({ platform, peers, services, stopping }) => {
  services.push(...(await startGateway(platform)).services);
  const gateway = await listen(platform, async () => peers.missing() && `No ${peers.missing()} is ready.`);
  platform.logger.info({ url: gateway.url }, `Listening on ${gateway.url}`);
  await stopping;
  platform.logger.info('Shutting down');
  await gateway.close();
});
