import {
  isJSONRPCRequest,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { MAX_REPLY_BYTES, type Settings } from './settings.js';

export function httpTransport({ url = '', headers, type }: Settings): Transport {
  const options = { requestInit: { headers }, fetch: fetchWithinLimit };
  return new (type === 'sse' ? SSEClientTransport : StreamWatchingTransport)(new URL(url), options);
}

/** The SDK leaves a request waiting for its deadline when the stream of its reply breaks. This fails it then. */
class StreamWatchingTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<Transport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message) || !message.method.startsWith('tools/'))
      return super.send(message, options);
    return new Promise((_resolve, reject) => {
      // A request that has had its reply takes no notice.
      const onRequestStreamEnd = (): void => reject(new Error('its reply broke off'));
      super.send(message, { ...options, onRequestStreamEnd }).catch(reject);
    });
  }
}

async function fetchWithinLimit(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (!response.body) return response;
  // One stream may carry all of a session's replies, so there the limit is for each event.
  const ofEvents = response.ok && response.headers.get('content-type')?.includes('text/event-stream');
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((bytes += chunk.length) <= MAX_REPLY_BYTES) controller.enqueue(chunk);
      else controller.error(new Error(`its reply passed ${MAX_REPLY_BYTES / 2 ** 20} MiB`));
      if (ofEvents && /\n\r?\n/.test(Buffer.from(chunk).toString('latin1'))) bytes = 0;
    },
  });
  return new Response(response.body.pipeThrough(limit), response);
}
