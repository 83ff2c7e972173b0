import { extname } from 'node:path';

/** Only what MCP clients can show. Any other file is just bytes, so no full table is needed. */
const TYPES = new Map([
  ['.png', 'image/png'],
  ['.jpg', 'image/jpeg'],
  ['.jpeg', 'image/jpeg'],
  ['.gif', 'image/gif'],
  ['.webp', 'image/webp'],
  ['.svg', 'image/svg+xml'],
  ['.wav', 'audio/wav'],
  ['.mp3', 'audio/mpeg'],
  ['.pdf', 'application/pdf'],
  ['.json', 'application/json'],
  ['.md', 'text/markdown'],
  ['.csv', 'text/csv'],
  ['.html', 'text/html'],
  ['.txt', 'text/plain'],
]);

export function mediaTypeOf(path: string): string | undefined {
  return TYPES.get(extname(path).toLowerCase());
}

export function fileNameFor(stem: string, mediaType: string): string {
  return stem + ([...TYPES].find(([, type]) => type === mediaType)?.[0] ?? '.bin');
}
