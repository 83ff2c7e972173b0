// The bare openai client, in front of a gateway.
import OpenAI from 'openai';

export default ({ gateway }) => {
  const client = new OpenAI({ baseURL: `${gateway}/v1`, apiKey: 'unused', maxRetries: 0 });
  return {
    async turn({ text }) {
      const body = { model: 'hermes', messages: [{ role: 'user', content: text }] };
      return (await client.chat.completions.create(body)).choices[0].message.content;
    },
  };
};
