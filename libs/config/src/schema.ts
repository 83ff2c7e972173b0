import * as z from 'zod';
import { agent } from './sections/agent.js';
import { batch } from './sections/batch.js';
import { channels } from './sections/channels.js';
import { cluster } from './sections/cluster.js';
import { context } from './sections/context.js';
import { database, redis } from './sections/servers.js';
import { logging } from './sections/logging.js';
import { mcpServers } from './sections/mcp.js';
import { memory } from './sections/memory.js';
import { model } from './sections/model.js';
import { metrics, tracing } from './sections/monitoring.js';
import { security } from './sections/security.js';
import { server } from './sections/server.js';
import { sessions } from './sections/sessions.js';
import { skillRuntime } from './sections/skill-runtime.js';
import { skills } from './sections/skills.js';

export const configSchema = z.strictObject({
  server,
  agent,
  model,
  context,
  skill_runtime: skillRuntime,
  sessions,
  memory,
  skills,
  security,
  batch,
  database,
  redis,
  cluster,
  logging,
  tracing,
  metrics,
  channels,
  mcpServers,
});

export type Config = z.output<typeof configSchema>;
