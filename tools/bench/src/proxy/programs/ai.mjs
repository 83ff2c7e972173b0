// A turn on Vercel's ai, whole and then streamed. It finds the server in OPENAI_BASE_URL.
import { readFileSync } from 'node:fs';
import { openai } from '@ai-sdk/openai';
import { generateText, jsonSchema, stepCountIs, streamText, tool } from 'ai';

const [toolsFile, prompt] = process.argv.slice(2);
const called = [];
const tools = Object.fromEntries(
  JSON.parse(readFileSync(toolsFile, 'utf8')).map(({ function: { name, description, parameters } }) => [
    name,
    tool({ description, inputSchema: jsonSchema(parameters), execute: () => (called.push(name), 'ok') }),
  ]),
);
const options = { model: openai.chat('hermes'), tools, prompt, stopWhen: stepCountIs(3) };

const answers = [(await generateText(options)).text, await streamText(options).text];
console.log(JSON.stringify({ called, answers }));
