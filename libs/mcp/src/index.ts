export { IMPLEMENTATION } from './implementation.js';
export { fileNameFor } from './media-types.js';
export { toolResultIn } from './tool-result.js';

/** The MCP server. The SDK is loaded with it, which no command should pay for unasked. */
export const loadMcpServer = (): Promise<typeof import('./serve.js')> => import('./serve.js');
