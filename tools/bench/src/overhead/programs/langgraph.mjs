// LangGraph's prebuilt agent. It filters by choosing the model's tools for each call.
import { tool } from '@langchain/core/tools';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';

export default ({ url, tools: definitions, result, narrow }) => {
  const tools = new Map(
    definitions.map(({ name, description, parameters }) => [
      name,
      tool(() => JSON.stringify(result), { name, description, schema: parameters }),
    ]),
  );
  const model = new ChatOpenAI({ model: 'instant', apiKey: 'unused', configuration: { baseURL: url } });
  const filtered = (_state, { configurable }) =>
    model.bindTools(configurable.fitting.map((name) => tools.get(name)));
  const agent = createReactAgent({ llm: narrow ? filtered : model, tools: [...tools.values()] });
  return {
    async turn({ text, fitting }) {
      const { messages } = await agent.invoke(
        { messages: [{ role: 'user', content: text }] },
        { configurable: { fitting } },
      );
      return messages.at(-1).content;
    },
  };
};
