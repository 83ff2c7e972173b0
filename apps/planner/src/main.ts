import { runWorker } from '@hermes/standalone';
import { startPlanner } from './start.js';

await runWorker('planner', startPlanner);
