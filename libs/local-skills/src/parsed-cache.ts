import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import type { Skill } from '@hermes/proto';
import { stamp, type Source } from './source.js';

const MAX_CHARS = 64 * 2 ** 20;
/** File times are coarse, so a file that is newer than this could change again and keep its signature. */
const SETTLED_MS = 2500;

interface Stored {
  /** The stamp of the program that wrote it, as another may parse differently. It stands for a format version. */
  program: string;
  skills: [folder: string, { signature: string; json: string }][];
}

/** The skill folders that the last command parsed, so that the next need only list their files. */
export class ParsedCache {
  private readonly program = stamp(statSync(new URL(import.meta.url), { throwIfNoEntry: false }));
  private readonly before: Map<string, { signature: string; json: string }>;
  private readonly kept: Stored['skills'] = [];
  private chars = 0;
  private grown = false;

  constructor(private readonly file: string) {
    try {
      const { program, skills } = JSON.parse(readFileSync(file, 'utf8')) as Stored;
      this.before = new Map(program === this.program ? skills : []);
    } catch {
      this.before = new Map();
    }
  }

  skillAt(folder: string, { signature, changedAt }: Source, parse: () => Skill): Skill {
    const entry = this.before.get(folder);
    const held = entry?.signature === signature ? entry.json : undefined;
    const skill = held ? (JSON.parse(held) as Skill) : parse();
    if (this.chars < MAX_CHARS && (held || changedAt < Date.now() - SETTLED_MS)) {
      const json = held ?? JSON.stringify(skill);
      this.kept.push([folder, { signature, json }]);
      this.chars += json.length;
      this.grown ||= !held;
    }
    return skill;
  }

  save(): void {
    if (!this.grown) return;
    const draft = `${this.file}.${process.pid}`;
    try {
      writeFileSync(draft, JSON.stringify({ program: this.program, skills: this.kept }), { mode: 0o600 });
      renameSync(draft, this.file);
    } catch {
      // The next command parses for itself.
    }
  }
}
