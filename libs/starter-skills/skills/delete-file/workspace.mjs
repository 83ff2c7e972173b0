// A skill is packed alone, so each file skill holds a copy of this module. A test keeps the copies the same.
import { lstatSync, readdirSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

const MAX_NAMES_IN_ERROR = 20;

/** @typedef {{ name: string, file: string }} Place `name` is for showing, with forward slashes; `file` is absolute. */

/**
 * Where `path` leads. Throws if that is outside the workspace, as there may be no sandbox to stop it.
 * @param {string} workspace
 * @param {string} path
 * @returns {Place}
 */
export function locate(workspace, path) {
  const file = resolve(workspace, path.replaceAll('\\', '/'));
  const inside = relative(workspace, file);
  const steps = inside.split(sep);
  if (steps[0] === '..' || isAbsolute(inside)) {
    throw new Error(`${path} is outside the workspace. Attach the file, and give a path such as notes.txt.`);
  }
  let reached = workspace;
  for (const [i, step] of steps.entries()) {
    reached = join(reached, step);
    const stats = lstatSync(reached, { throwIfNoEntry: false });
    if (!stats) break;
    const name = steps.slice(0, i + 1).join('/');
    if (stats.isSymbolicLink()) throw new Error(`${name} is a link, which could lead outside the workspace.`);
    if (i < steps.length - 1 && !stats.isDirectory()) throw new Error(`${name} is a file, not a folder.`);
  }
  return { name: steps.join('/'), file };
}

/**
 * The file at `path`, or every file below it, by name. If nothing is there, the error says what is.
 * @param {string} workspace
 * @param {string} path
 * @returns {(Place & { bytes: number })[]}
 */
export function filesAt(workspace, path) {
  const place = locate(workspace, path);
  if (lstatSync(place.file, { throwIfNoEntry: false })) return walk(place);

  const names = walk({ name: '', file: workspace }).map(({ name }) => name);
  const more = names.length > MAX_NAMES_IN_ERROR ? ` and ${names.length - MAX_NAMES_IN_ERROR} more` : '';
  const held =
    names.length > 0 ? `holds ${names.slice(0, MAX_NAMES_IN_ERROR).join(', ')}${more}` : 'is empty';
  throw new Error(`There is no ${path}. The workspace ${held}.`);
}

/**
 * @param {Place} place
 * @returns {(Place & { bytes: number })[]}
 */
function walk({ name, file }) {
  const stats = lstatSync(file);
  if (!stats.isDirectory()) return stats.isFile() ? [{ name, file, bytes: stats.size }] : [];
  // A hidden folder, such as the one where the runtime keeps long results, is seen only when it is named.
  return readdirSync(file)
    .filter((child) => !(child.startsWith('.') && lstatSync(join(file, child)).isDirectory()))
    .sort()
    .flatMap((child) => walk({ name: name ? `${name}/${child}` : child, file: join(file, child) }));
}
