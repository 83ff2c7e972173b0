import type { MessageInitShape } from '@bufbuild/protobuf';
import { LOCAL_ADMIN } from '@hermes/gateway';
import type { CallerSchema } from '@hermes/proto';
import { startAgent, type Agent } from './harness.js';

interface Reply {
  status: number;
  headers: Headers;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  body: any;
}

type Send = (path: string, body?: unknown, headers?: Record<string, string>) => Promise<Reply>;

export interface Door extends Agent {
  url: string;
  /** Requests with that bearer token: a POST if there is a body, and else a GET. */
  as(token?: string): Send;
  /** Requests with a new key. */
  withKey(holder: MessageInitShape<typeof CallerSchema>): Promise<Send & { id: string }>;
}

/** A runtime behind its gateway, with the product's own approval policy. */
export async function openDoor(options: Parameters<typeof startAgent>[0] = {}): Promise<Door> {
  const agent = await startAgent({ ...options, env: { HERMES_SECURITY_AUTO_APPROVE: '', ...options.env } });
  const { url } = await agent.serve();
  const as: Door['as'] = (token) => async (path, body, headers) => {
    const response = await fetch(url + path, {
      headers: {
        'content-type': 'application/json',
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      ...(body !== undefined && {
        method: 'POST',
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    });
    return { status: response.status, headers: response.headers, body: await response.json() };
  };
  return {
    ...agent,
    url,
    as,
    async withKey(holder) {
      const { key, secret } = await agent.keys.createKey({ caller: holder }, { caller: LOCAL_ADMIN });
      return Object.assign(as(secret), { id: key?.id ?? '' });
    },
  };
}
