import { ProxyService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { ToolProxy } from './complete.js';
import { readRequest } from './request.js';

export async function startProxy(parts: Parts): Promise<Served[]> {
  const service = served(ProxyService, async () => {
    const proxy = new ToolProxy(parts);
    return {
      async *complete({ bodyJson }, call) {
        for await (const event of proxy.complete(readRequest(bodyJson), call)) yield { event };
      },
    };
  });
  return [service];
}
