import type { CallToolResult } from '@modelcontextprotocol/server';

const BLOCK_TYPES: unknown[] = ['text', 'image', 'audio', 'resource', 'resource_link'];

/** A skill's result, if it has the shape of an MCP tool's. A handler may return that shape too. */
export function toolResultIn(json: string): CallToolResult | undefined {
  if (!json.startsWith('{') || !json.includes('"content"')) return undefined;
  const result = JSON.parse(json) as Record<string, unknown>;
  const fits =
    Object.keys(result).every((key) => key === 'content' || key === 'structuredContent') &&
    Array.isArray(result.content) &&
    result.content.every((block: { type?: unknown } | null) => BLOCK_TYPES.includes(block?.type));
  return fits ? (result as CallToolResult) : undefined;
}
