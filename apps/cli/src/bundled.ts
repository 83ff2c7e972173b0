// What dist/cli/hsr.js exports. Each half is set up only when it is called.
export { startHermes } from './embed.js';

export const loadMain = async (): Promise<void> => (await import('./main.js')).main();
