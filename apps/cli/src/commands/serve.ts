import { redactingLogger } from '@hermes/audit';
import type { Command } from 'commander';
import { wholeNumber } from '../output.js';
import { startRuntime } from '../runtime.js';
import { settingsOf } from '../settings.js';

export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('serve the console and the OpenAI-compatible API, with all four apps in one process')
    .option('--port <n>', 'the port; 0 picks a free one (default: 8324)', wholeNumber(0, 65535))
    .option('--host <host>', 'the address; any but loopback needs a key (default: 127.0.0.1)')
    .addHelpText('after', '\nExample:\n  hsr serve --skills ./my-skills')
    .action(async (options: { port?: number; host?: string }, command: Command) => {
      const { url, ...settings } = settingsOf(command);
      if (url && command.optsWithGlobals().url)
        command.error('error: serve starts a gateway, so it takes no --url');
      Object.assign(settings.config.server, options);
      const logger = await redactingLogger(settings.config, process.env);
      // Listening from the start, so that a signal during start-up is not lost. A second one ends it at once.
      const stopping = new Promise((resolve) =>
        ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, resolve)),
      );
      const runtime = await startRuntime({ ...settings, stays: true, env: process.env, logger });
      try {
        const gateway = await runtime.serve();
        logger.info({ url: gateway.url }, `Listening on ${gateway.url}`);
        logger.info(`The console is at ${gateway.url}/console`);
        await stopping;
        logger.info('Shutting down');
      } finally {
        await runtime.close();
      }
    });
}
