import * as z from 'zod';

export const mcpServers = z.record(z.string(), z.looseObject({})).default({});
