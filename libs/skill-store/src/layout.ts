/** Where everything lives in a store. docs/store-format.md describes it. */
import { HermesError } from '@hermes/errors';

export const TEAMS = 'teams/';

/** Lower case only, so that two teams never share a folder on a file system that ignores case. */
const TEAM = /^[a-z0-9][a-z0-9._-]{0,63}$/;
const HASH = /^[0-9a-f]{64}$/;
/** Leaves room for an extension within the 255 bytes of a file name. */
const MAX_NAME_BYTES = 240;

export function isTeam(team: string): boolean {
  return TEAM.test(team) && team !== 'all';
}

export function checkTeam(team: string): string {
  if (isTeam(team)) return team;
  const rule = 'use up to 64 lower-case letters, digits, dots, hyphens and underscores, and not "all"';
  throw new HermesError('invalid_request', `${JSON.stringify(team)} is not a team's name: ${rule}.`);
}

function isName(name: string): boolean {
  return /^[^\p{Cc}\p{Cs}]+$/u.test(name) && Buffer.byteLength(escapeName(name)) <= MAX_NAME_BYTES;
}

/** The team is all before the first slash; the name may hold more of them. */
export function splitId(id: string): { team: string; name: string } {
  const [team = '', ...rest] = id.split('/');
  const name = rest.join('/');
  if (isName(name)) return { team: checkTeam(team), name };
  const rule = 'its name is empty, too long or holds a control character';
  throw new HermesError('invalid_request', `${JSON.stringify(id)} is not a skill's id: ${rule}.`);
}

export function areaOf(team: string, area: 'skills' | 'packages' | 'assets' | 'source' | 'uploads'): string {
  return `${TEAMS}${checkTeam(team)}/${area}/`;
}

export function recordKey(id: string): string {
  const { team, name } = splitId(id);
  return `${areaOf(team, 'skills')}${escapeName(name)}.json`;
}

export function contentKey(team: string, area: 'packages' | 'assets', hash: string): string {
  if (!HASH.test(hash)) throw new HermesError('invalid_request', `${JSON.stringify(hash)} is not a hash.`);
  return areaOf(team, area) + hash;
}

export type Place =
  | { area: 'skills'; id: string }
  | { area: 'source'; id: string; path: string }
  | { area: 'packages' | 'assets'; team: string; hash: string };

/** What a key is for. Undefined for one that is no part of any skill. */
export function placeOf(key: string): Place | undefined {
  const [top, team = '', area, first = '', ...rest] = key.split('/');
  if (`${top}/` !== TEAMS || !isTeam(team)) return undefined;
  if (area === 'source' && rest.length > 0 && isName(first)) {
    return { area, id: `${team}/${first}`, path: rest.join('/') };
  }
  if (rest.length > 0) return undefined;
  if ((area === 'packages' || area === 'assets') && HASH.test(first)) return { area, team, hash: first };
  const name = area === 'skills' ? unescapeName(first.replace(/\.json$/, '')) : '';
  // Only the one spelling counts, so that two keys never hold one skill.
  if (isName(name) && first === `${escapeName(name)}.json`) return { area: 'skills', id: `${team}/${name}` };
  return undefined;
}

/** The skills whose record, and those whose source folder, one of these keys belongs to. */
export function skillsAt(keys: string[]): { skills: string[]; sources: string[] } {
  const ids = { skills: new Set<string>(), source: new Set<string>() };
  for (const place of keys.map(placeOf)) if (place && 'id' in place) ids[place.area].add(place.id);
  return { skills: [...ids.skills], sources: [...ids.source] };
}

/** Keeps what is safe in any file name and has no other case; each other byte becomes "~" and its hex. */
function escapeName(name: string): string {
  return name.replace(/^\.|[^a-z0-9._\p{Lo}-]/gu, (character) =>
    Buffer.from(character).toString('hex').replace(/../g, '~$&'),
  );
}

function unescapeName(escaped: string): string {
  return escaped.replace(/(~[0-9a-f]{2})+/g, (run) => Buffer.from(run.replaceAll('~', ''), 'hex').toString());
}
