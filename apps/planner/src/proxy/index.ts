import { ProxyService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { beginFor } from '../stats/observe.js';
import { ToolProxy } from './complete.js';
import { readRequest } from './request.js';

export async function startProxy(parts: Parts): Promise<Served[]> {
  const service = served(ProxyService, async () => {
    const proxy = new ToolProxy(parts);
    return {
      async *complete({ bodyJson }, call) {
        const events = proxy.complete(readRequest(bodyJson), call);
        for await (const event of beginFor(parts, 'proxy', call.caller).stream(events)) yield { event };
      },
    };
  });
  return [service];
}
