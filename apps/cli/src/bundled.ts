// What dist/cli/hsr.js exports. Each half is set up only when it is asked for.
import type * as Embed from './embed.js';

export const loadMain = async (): Promise<void> => (await import('./main.js')).main();

export const startHermes: typeof Embed.startHermes = async (options) =>
  (await import('./embed.js')).startHermes(options);
