// Mastra. Its search loads what it finds, which saves it a model call.
import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { ToolSearchProcessor } from '@mastra/core/processors';
import { createTool } from '@mastra/core/tools';

export default ({ url, tools: definitions, result, narrow }) => {
  const tools = Object.fromEntries(
    definitions.map(({ name, description, parameters }) => [
      name,
      createTool({ id: name, description, inputSchema: parameters, execute: async () => result }),
    ]),
  );
  const ways = {
    search: () => ({
      inputProcessors: [new ToolSearchProcessor({ tools, storage: 'context', search: { autoLoad: true } })],
    }),
    filter: () => ({ tools: () => Object.fromEntries(current.map((name) => [name, tools[name]])) }),
  };
  let current = [];
  const agent = new Agent({
    id: 'assistant',
    name: 'assistant',
    instructions: 'Help the user.',
    model: createOpenAI({ baseURL: url, apiKey: 'unused' }).chat('instant'),
    ...(ways[narrow]?.() ?? { tools }),
  });
  return {
    async turn({ text, fitting }) {
      current = fitting;
      return (await agent.generate(text)).text;
    },
  };
};
