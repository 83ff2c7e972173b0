// The bare openai client, with three tools.
import OpenAI from 'openai';

export default ({ url, tools, result }) => {
  const client = new OpenAI({ baseURL: url, apiKey: 'unused' });
  const definitions = new Map(tools.map((tool) => [tool.name, { type: 'function', function: tool }]));
  return {
    async turn({ text, fitting }) {
      const messages = [{ role: 'user', content: text }];
      const body = { model: 'instant', messages, tools: fitting.map((name) => definitions.get(name)) };
      for (;;) {
        const { message } = (await client.chat.completions.create(body)).choices[0];
        if (!message.tool_calls) return message.content;
        messages.push(message, {
          role: 'tool',
          tool_call_id: message.tool_calls[0].id,
          content: JSON.stringify(result),
        });
      }
    },
  };
};
