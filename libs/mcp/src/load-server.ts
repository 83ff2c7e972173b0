// An entry of its own, so that an executor's image holds none of the server.

/** The MCP server. The SDK is loaded with it, which no command should pay for unasked. */
export const loadMcpServer = (): Promise<typeof import('./serve.js')> => import('./serve.js');
