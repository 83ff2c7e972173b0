// Each is in docs/limits.md.
const MAX_FILES = 10_000;
const MAX_BYTES = 512 * 1024 * 1024;
export const MAX_FOLDER_DEPTH = 32;
export const MAX_MANIFEST_BYTES = 4 * 1024 * 1024;
export const MAX_YAML_CHARS = 256 * 1024;
export const MAX_YAML_LINES = 5000;
export const MAX_ALIASES = 100;
export const MAX_NESTING = 64;
export const MAX_SCHEMA_CHARS = 128 * 1024;
export const MAX_TRIGGERS = 64;
export const MAX_TRIGGER_CHARS = 4000;
/** Of each of hosts, secrets, Python packages and npm packages. */
export const MAX_NEEDS = 500;
export const MAX_PATTERN_MS = 100;

/** The limit that a skill of this size passes, if any. */
export function sizeProblem(files: number, bytes: number): string | undefined {
  if (files <= MAX_FILES && bytes <= MAX_BYTES) return undefined;
  return `a skill holds at most ${MAX_FILES} files and ${MAX_BYTES / 2 ** 20} MiB`;
}

export const TOO_DEEP = `a manifest nests at most ${MAX_NESTING} levels`;

/** True too of a value that holds itself. */
export function nestsTooDeep(value: unknown, left = MAX_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return left === 0 || Object.values(value).some((item) => nestsTooDeep(item, left - 1));
}
