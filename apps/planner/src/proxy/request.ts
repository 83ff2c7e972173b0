import { HermesError } from '@hermes/errors';
import * as z from 'zod';

const MAX_TOOLS = 20_000;

const definition = z.looseObject({
  name: z.string().min(1),
  description: z.string().nullish(),
  parameters: z.unknown().optional(),
});
/** A tool, a call and a choice all name a tool this way. One of the provider's own has neither field. */
const naming = z.looseObject({ function: definition.nullish(), custom: definition.nullish() });

const message = z.looseObject({
  role: z.string(),
  content: z.union([z.string(), z.array(z.looseObject({ text: z.string().nullish() }))]).nullish(),
  tool_calls: z.array(naming).nullish(),
});

/** Only what the proxy reads. The rest is for the provider to judge. */
const request = z.looseObject({
  messages: z.array(message).min(1),
  tools: z.array(naming).min(1).max(MAX_TOOLS),
  tool_choice: z
    .union([
      z.string(),
      naming.extend({ allowed_tools: z.looseObject({ tools: z.array(naming) }).nullish() }),
    ])
    .nullish(),
  stream: z.boolean().nullish(),
  n: z.number().nullish(),
});

export type ProxyRequest = z.output<typeof request>;
export type Message = z.output<typeof message>;
export type Tool = z.output<typeof naming>;

export function readRequest(json: string): ProxyRequest {
  let body: unknown;
  try {
    body = JSON.parse(json);
  } catch {
    throw new HermesError('invalid_request', 'The body is not JSON.');
  }
  const [issue] = request.safeParse(body).error?.issues ?? [];
  if (issue) throw new HermesError('invalid_request', `${issue.path.join('.') || 'body'}: ${issue.message}`);
  // Not the parsed copy, which puts the keys in another order.
  return body as ProxyRequest;
}

export function definitionOf(tool: Tool): z.output<typeof definition> | undefined {
  return tool.function ?? tool.custom ?? undefined;
}

export function namesOf(tools: Tool[] | null | undefined): string[] {
  return (tools ?? []).flatMap((tool) => definitionOf(tool)?.name ?? []);
}

export function namesChosen({ tool_choice: choice }: ProxyRequest): string[] {
  return choice && typeof choice === 'object' ? namesOf(choice.allowed_tools?.tools ?? [choice]) : [];
}

export function textOf({ content }: Message): string {
  return Array.isArray(content) ? content.flatMap(({ text }) => text ?? []).join('\n') : (content ?? '');
}
