import { Client, type ElicitResult, type Transport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';

export const ERAS = ['2025-11-25', '2026-07-28'] as const;

/** The SDK's client, on one revision. With `answer`, it can show its user a form. */
export async function officialClient(
  transport: Transport,
  era: (typeof ERAS)[number],
  answer?: (message: string) => ElicitResult,
): Promise<Client> {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      versionNegotiation: { mode: era === '2026-07-28' ? { pin: era } : 'legacy' },
      capabilities: answer ? { elicitation: { form: {} } } : {},
    },
  );
  if (answer) client.setRequestHandler('elicitation/create', ({ params }) => answer(params.message));
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

/** The text of a tool's result, after "Error: " if it is one. */
export async function textOf(client: Client, name: string, args: Record<string, unknown>): Promise<string> {
  const { content, isError } = await client.callTool({ name, arguments: args });
  return (
    (isError ? 'Error: ' : '') + content.map((block) => (block.type === 'text' ? block.text : '')).join('\n')
  );
}
