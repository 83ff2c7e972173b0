import { filesAt } from './workspace.mjs';

const PAGE_FILES = 50;

/**
 * @param {{ path?: string, skip?: number }} args
 * @param {{ workspace: string }} context
 */
export default async ({ path = '.', skip = 0 }, { workspace }) => {
  const all = filesAt(workspace, path);
  const files = all.slice(skip, skip + PAGE_FILES).map(({ name, bytes }) => ({ path: name, bytes }));
  const shown = skip + files.length;
  const next = shown < all.length ? { skip: shown } : undefined;

  const where = path === '.' ? 'The workspace' : path;
  const count = all.length === 1 ? '1 file' : `${all.length || 'no'} files`;
  const names = files.length > 0 ? `: ${files.map((file) => file.path).join(', ')}` : '';
  const rest = next ? ` and ${all.length - shown} more` : '';
  return { files, total: all.length, next, _display: `${where} holds ${count}${names}${rest}.` };
};
