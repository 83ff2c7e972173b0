import type { Network } from '@hermes/grants';
import type { LocalSkills } from '@hermes/local-skills';
import type { Platform } from '@hermes/platform';
import type { Limits, Machine, Scratch } from '@hermes/sandbox';
import type { MemoryTier } from '@hermes/tiers';
import type { FileBytes } from '@hermes/workspace';
import type { LoadedSkills } from './loaded-skills.js';
import type { PackageInstaller } from './packages.js';
import type { SandboxPool } from './sandbox-pool.js';
import type { Secrets } from './secrets.js';

/** What an executor's calls share. */
export interface Parts {
  platform: Platform;
  local: LocalSkills;
  files: FileBytes;
  memory: MemoryTier;
  skills: LoadedSkills;
  pool: SandboxPool;
  scratch: Scratch;
  probing: Promise<Machine>;
  limits: Limits;
  network: Network;
  secrets: Secrets;
  installer: PackageInstaller;
  /** Aborts when the executor closes. */
  closing: AbortSignal;
}
