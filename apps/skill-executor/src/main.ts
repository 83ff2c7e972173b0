import { localSkillsOf } from '@hermes/local-skills';
import { runWorker } from '@hermes/standalone';
import { startExecutor } from './start.js';

await runWorker('skill-executor', (platform) => {
  // In one process the planner reads the local paths for both.
  localSkillsOf(platform).start(() => {});
  return startExecutor(platform);
});
