import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { CatalogService, type Skill } from '@hermes/proto';
import { createClient, type CallOptions } from '@hermes/rpc';
import {
  skillEntry,
  type Skill as SkillEntry,
  type SkillSource,
} from '@modelcontextprotocol/server/ext/skills';
import pLimit from 'p-limit';
import { callOf, type Access } from './access.js';
import { mediaTypeOf } from './media-types.js';

const MANIFEST = 'SKILL.md';
/** One page looks through this many of the catalog's skills, and gives at most PAGE of them. */
const SCANNED = 5000;
const PAGE = 200;
const READS_AT_ONCE = 8;

/** The caller's SKILL.md folders as the skills extension (SEP-2640) serves them. */
export function skillSource(access: Access): SkillSource {
  const catalog = createClient(CatalogService, access.transport);

  async function page(
    after: string | undefined,
    call: CallOptions,
  ): Promise<{ skills: Skill[]; next?: string }> {
    const listed = await catalog.listSkills({ after, limit: SCANNED }, call);
    const folders = listed.skills.flatMap(({ skill, unavailable }) =>
      skill && !unavailable && manifestOf(skill) ? [skill] : [],
    );
    if (folders.length > PAGE) return { skills: folders.slice(0, PAGE), next: folders[PAGE - 1]?.id };
    return { skills: folders, next: listed.hasMore ? listed.skills.at(-1)?.skill?.id : undefined };
  }

  /** An id has one segment or two, so at most two skills can own a URI. */
  async function locate(uri: string, call: CallOptions): Promise<{ skill: Skill; path: string } | undefined> {
    const segments = segmentsOf(uri);
    for (const id of [segments.slice(0, 2).join('/'), segments[0] ?? '']) {
      const { skill } = await catalog.getSkillFiles({ id }, call);
      const [whole, folder] = [segments.join('/'), skill && `${folderOf(skill)}/`];
      if (!skill || !folder || !manifestOf(skill) || !whole.startsWith(folder)) continue;
      const path = whole.slice(folder.length);
      return { skill, path: path === MANIFEST ? manifestOf(skill) : path };
    }
    return undefined;
  }

  /** Undefined if its SKILL.md breaks the Agent Skills format, which the extension requires and we do not. */
  async function entryOf(skill: Skill, call: CallOptions): Promise<SkillEntry | undefined> {
    const manifest = manifestOf(skill);
    const { files } = await catalog.getSkillFiles({ id: skill.id, path: manifest }, call);
    const content = files.find(({ path }) => path === manifest)?.content;
    const entry =
      content && (await skillEntry(folderOf(skill), { [MANIFEST]: content }).catch(() => undefined));
    const resources = files.map(({ path, hash, size }) => ({
      uri: uriOf(skill, path === manifest ? MANIFEST : path),
      digest: `sha256:${hash}`,
      size,
    }));
    return entry && { ...entry, resources };
  }

  return {
    async list({ cursor }, context) {
      const call = callOf(access, context);
      const { skills, next } = await page(cursor, call);
      const entries = await pLimit(READS_AT_ONCE).map(skills, (skill) => entryOf(skill, call));
      return { skills: entries.filter((entry) => entry !== undefined), nextCursor: next };
    },
    async get(uri, context) {
      const call = callOf(access, context);
      const found = await locate(uri, call);
      return found && found.path === manifestOf(found.skill) ? entryOf(found.skill, call) : undefined;
    },
    async read(uri, context) {
      const call = callOf(access, context);
      const found = await locate(uri, call);
      const read = found && (await catalog.getSkillFiles({ id: found.skill.id, path: found.path }, call));
      const file = read?.files.find(({ path }) => path === found?.path);
      if (!file?.content) return undefined;
      const [bytes, mimeType] = [Buffer.from(file.content), mediaTypeOf(file.path)];
      return isUtf8(bytes) && !bytes.includes(0) ? { text: bytes.toString(), mimeType } : { bytes, mimeType };
    },
    async listResources(context) {
      const { skills } = await page(undefined, callOf(access, context));
      return skills.map((skill) => ({
        uri: uriOf(skill, MANIFEST),
        name: skill.name,
        description: skill.description,
        mimeType: 'text/markdown',
      }));
    },
  };
}

/** The skill's SKILL.md as its folder spells it. Empty if it has none. */
function manifestOf({ source }: Skill): string {
  return /(?<=^|[\\/])skill\.md$/i.exec(source)?.[0] ?? '';
}

/** It must end in the skill's name, which the id of a duplicate does not. */
function folderOf({ id, name }: Skill): string {
  return posix.basename(id) === name ? id : `${id}/${name}`;
}

function uriOf(skill: Skill, path: string): string {
  return `skill://${`${folderOf(skill)}/${path}`.split('/').map(encodeURIComponent).join('/')}`;
}

function segmentsOf(uri: string): string[] {
  try {
    return (/^skill:\/\/(.*)$/.exec(uri)?.[1] ?? '').split('/').map(decodeURIComponent);
  } catch {
    return [];
  }
}
