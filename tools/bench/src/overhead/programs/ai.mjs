// Vercel's ai.
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, isStepCount, jsonSchema, tool, toolSearch } from 'ai';

export default ({ url, tools: definitions, result, narrow }) => {
  const deferLoading = narrow === 'search';
  const tools = Object.fromEntries(
    definitions.map(({ name, description, parameters }) => [
      name,
      tool({ description, inputSchema: jsonSchema(parameters), execute: () => result, deferLoading }),
    ]),
  );
  if (deferLoading) tools.search_tools = toolSearch();
  const model = createOpenAI({ baseURL: url, apiKey: 'unused' }).chat('instant');
  return {
    async turn({ text, fitting }) {
      const activeTools = narrow === 'filter' ? fitting : undefined;
      return (await generateText({ model, tools, activeTools, prompt: text, stopWhen: isStepCount(4) })).text;
    },
  };
};
