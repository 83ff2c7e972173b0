import { HermesError, messageOf } from '@hermes/errors';
import type { Skill } from '@hermes/proto';
import { jsonOrText } from './run-program.js';

const MAX_REPLY_BYTES = 8 * 1024 * 1024;
const SHOWN_CHARS = 500;

/** Posts the arguments to an `http` skill. The request leaves from the executor, outside any sandbox. */
export async function runHttp(
  skill: Skill,
  url: string,
  { args, allowedHosts, signal }: { args: unknown; allowedHosts: string[]; signal: AbortSignal },
): Promise<unknown> {
  const { host, hostname } = new URL(url);
  // The operator chose the local skills. A team must not be able to aim the executor at the operator's network.
  if (skill.team && !allowedHosts.includes(host) && !allowedHosts.includes(hostname)) {
    throw new HermesError(
      'forbidden',
      `${skill.id} calls ${host}, which the operator has not listed in skills.allowed_hosts.`,
    );
  }

  const chunks: Uint8Array[] = [];
  let response: Response;
  try {
    const headers = { 'content-type': 'application/json' };
    response = await fetch(url, {
      method: 'POST',
      headers,
      body: JSON.stringify(args),
      redirect: 'manual',
      signal,
    });
    let bytes = 0;
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES)
        throw new HermesError('too_large', `The reply passed ${MAX_REPLY_BYTES / 2 ** 20} MiB.`);
      chunks.push(chunk);
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof HermesError) throw error;
    throw new HermesError(
      'unavailable',
      `${host} did not answer: ${messageOf((error as Error).cause ?? error)}`,
    );
  }

  const body = Buffer.concat(chunks).toString();
  if (response.ok) return jsonOrText(body);
  const code = [429, 502, 503, 504].includes(response.status) ? 'unavailable' : 'skill_failed';
  throw new HermesError(code, `${host} answered ${response.status}: ${body.slice(0, SHOWN_CHARS)}`);
}
