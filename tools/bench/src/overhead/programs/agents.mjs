// @openai/agents. Its tool search runs at OpenAI, so it has only a filter here.
import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool } from '@openai/agents';
import OpenAI from 'openai';

export default ({ url, tools, result, narrow }) => {
  setTracingDisabled(true);
  const agent = new Agent({
    name: 'assistant',
    model: new OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: 'unused' }), 'instant'),
    tools: tools.map((definition) =>
      tool({
        ...definition,
        strict: false,
        execute: () => result,
        ...(narrow && {
          isEnabled: ({ runContext }) => runContext.context.fitting.includes(definition.name),
        }),
      }),
    ),
  });
  return {
    turn: async ({ text, fitting }) => (await run(agent, text, { context: { fitting } })).finalOutput,
  };
};
