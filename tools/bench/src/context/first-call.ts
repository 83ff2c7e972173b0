import { countTokens, promptTokens } from '@hermes/context';
import type { ChatRequest } from '@hermes/model';
import { startScriptedModel } from '@hermes/scripted-model';
import { mean } from '../benchmark.js';
import { asFunction, names, readToolSet, withTools } from './tool-set.js';

export interface FirstCall {
  skills: number;
  catalogTokens: number;
  tokens: number;
  mostTokens: number;
  named: number;
  described: number;
}

/** What reaches the model in the first call of a new session, for every query of a set. */
export async function measureFirstCall(
  data: string,
  set: string,
  env: Record<string, string>,
): Promise<FirstCall> {
  const { tools, queries } = readToolSet(data, set);
  const model = await startScriptedModel(() => 'Done.');
  try {
    await withTools(tools, { ...model.env, ...env }, async (agent) => {
      for (const { id, query } of queries) await agent.ask({ sessionId: id, text: query });
    });
  } finally {
    await model.close();
  }
  const tokens = model.requests.map((request) => promptTokens(request as ChatRequest));
  const share = (
    holds: (messages: { content: string | null }[], query: string, id: string) => boolean,
  ): number =>
    mean(
      queries.map(({ query, expected }, i) =>
        Number(expected.some((id) => holds(model.requests[i]?.messages ?? [], query, id))),
      ),
    );
  return {
    skills: tools.length,
    catalogTokens: countTokens(JSON.stringify(tools.map(asFunction))),
    tokens: mean(tokens),
    mostTokens: Math.max(...tokens),
    named: share(names),
    described: share((messages, _query, id) =>
      messages.some(({ content }) => content?.includes(`### ${id}\n`)),
    ),
  };
}
