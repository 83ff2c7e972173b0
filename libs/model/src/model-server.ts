import { Reply } from './reply.js';

const MOST_REDIRECTS = 5;

export type Post = (body: object) => Reply;

/**
 * OpenAI's client gives the URL, the headers and the errors, but does not send: its fetch and web streams
 * cost about 2 ms more a turn.
 */
export async function connectToServer(baseURL: string, apiKey: string | undefined): Promise<Post> {
  const [{ OpenAI, APIError }, undici] = await Promise.all([import('openai'), import('undici')]);
  // The client insists on a key; a local server needs none, and is sent none.
  const client = new OpenAI({
    baseURL,
    apiKey: apiKey ?? 'none',
    defaultHeaders: apiKey ? {} : { Authorization: null },
  });
  const { url, req } = await client.buildRequest({ method: 'post', path: '/chat/completions', body: {} });
  const { origin, pathname, search } = new URL(url);
  const path = pathname + search;
  // Those left out only describe this machine to the client's makers.
  const given = [...(req.headers as Iterable<[string, string]>)];
  const headers = Object.fromEntries(given.filter(([name]) => !name.startsWith('x-stainless-')));
  headers['accept-encoding'] = 'identity';
  const Agent = process.env.NODE_USE_ENV_PROXY === '1' ? undici.EnvHttpProxyAgent : undici.Agent;
  // The caller times silences itself.
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 }).compose(
    undici.interceptors.redirect({ maxRedirections: MOST_REDIRECTS }),
  );

  return (body) => {
    const reply = new Reply(APIError);
    agent.dispatch({ origin, path, method: 'POST', headers, body: JSON.stringify(body) }, reply);
    return reply;
  };
}
