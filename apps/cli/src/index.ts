export { clientsOf, type Clients } from './clients.js';
export { startRuntime, type Runtime } from './runtime.js';
export { startHermes } from './embed.js';
export { createProgram } from './program.js';
