import { runWorker } from '@hermes/standalone';
import { startIndexBuilder } from './start.js';

await runWorker('index-builder', async (platform) => {
  const builder = await startIndexBuilder(platform);
  await builder.follow();
  return builder;
});
