import { create } from '@bufbuild/protobuf';
import type { Config } from '@hermes/config';
import type { Model } from '@hermes/model';
import type { Platform } from '@hermes/platform';
import { CallerSchema, type ExecutorService } from '@hermes/proto';
import type { Client } from '@hermes/rpc';
import type { SessionStore } from '@hermes/sessions';
import type { SkillIndex } from '@hermes/skill-index';
import type { SkillUsage } from '@hermes/skill-usage';
import type { Logger } from '@hermes/telemetry';
import type { FileBytes } from '@hermes/workspace';
import type { Catalog } from './catalog/catalog.js';

/** The caller of work that the runtime does for itself. */
export const RUNTIME = create(CallerSchema, { team: 'default', user: 'runtime' });

/** What every request to one planner shares. */
export interface Parts {
  platform: Platform;
  config: Config;
  catalog: Catalog;
  /** Brings the catalog up to date. A request awaits it before it looks for a skill. */
  refresh: () => Promise<void>;
  executor: Client<typeof ExecutorService>;
  index: SkillIndex;
  sessions: SessionStore;
  usage: SkillUsage;
  files: FileBytes;
  model?: Model;
  /** With no model, the line that says how to attach one. */
  advice?: string;
  logger: Logger;
}
