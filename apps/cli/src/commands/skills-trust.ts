import { resolve } from 'node:path';
import { auditOf } from '@hermes/audit';
import { LOCAL_ADMIN } from '@hermes/gateway';
import { silentLogger } from '@hermes/telemetry';
import type { Command } from 'commander';
import { print } from '../output.js';
import { startRuntime } from '../runtime.js';
import { settingsOf } from '../settings.js';

export function addTrustCommand(skills: Command): void {
  skills
    .command('trust')
    .description('let the skills under a path run, with all your rights, where there is no sandbox')
    .argument('<path>', 'a folder or a catalog file')
    .option('--remove', 'take the trust back')
    .addHelpText('after', '\nExample:\n  hsr skills trust ./my-skills')
    .action(async (given: string, { remove }: { remove?: boolean }, command: Command) => {
      const { url, ...settings } = settingsOf(command);
      if (url)
        command.error('error: trust is given on the machine that runs the skills, so it takes no --url');
      const { trustPath } = await import('@hermes/skill-executor');
      const runtime = await startRuntime({
        ...settings,
        stays: false,
        env: process.env,
        logger: silentLogger,
      });
      try {
        await auditOf(runtime.platform).record(LOCAL_ADMIN, 'trust', resolve(given), { trusted: !remove });
        const path = trustPath(settings.dataDir, given, !remove);
        print(remove ? `No longer trusted: ${path}` : `Trusted, now and as it changes: ${path}`);
      } finally {
        await runtime.close();
      }
    });
}
