/** How we introduce ourselves, as a client and as a server. */
export const IMPLEMENTATION = { name: 'hermes-skill-runtime', version: '0.1.0' };
