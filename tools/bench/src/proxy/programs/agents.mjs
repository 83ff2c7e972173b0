// A turn on @openai/agents, whole and then streamed. It finds the server in OPENAI_BASE_URL.
import { readFileSync } from 'node:fs';
import { Agent, run, setOpenAIAPI, setTracingDisabled, tool } from '@openai/agents';

setTracingDisabled(true);
setOpenAIAPI('chat_completions');

const [toolsFile, request] = process.argv.slice(2);
const called = [];
const tools = JSON.parse(readFileSync(toolsFile, 'utf8')).map(({ function: definition }) =>
  tool({ ...definition, strict: false, execute: () => (called.push(definition.name), 'ok') }),
);
const agent = new Agent({ name: 'assistant', model: 'hermes', tools });

const whole = await run(agent, request);
const streamed = await run(agent, request, { stream: true });
await streamed.completed;
console.log(JSON.stringify({ called, answers: [whole.finalOutput, streamed.finalOutput] }));
