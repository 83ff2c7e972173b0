import { HermesError } from '@hermes/errors';
import type { ArchiveEntry } from '@hermes/proto';
import { skillsAt } from '@hermes/skill-store';
import type { Connection } from '../../connect.js';
import { counted, notify, print } from '../../output.js';
import { readArchive, writeArchive } from './archive.js';
import { inBatches, toPayload } from './payloads.js';

const PROGRESS_EVERY = 500;

export async function exportTo({ store, call }: Connection, file: string): Promise<void> {
  let skills = 0;
  let problems = 0;
  async function* entries(): AsyncGenerator<ArchiveEntry> {
    for await (const { entry, problem } of store.exportStore({}, call)) {
      if (!entry) {
        problems++;
        notify(`left out: ${problem}`);
        continue;
      }
      const isRecord = entry.item.case === 'piece' && skillsAt([entry.item.value.key]).skills.length > 0;
      if (isRecord && ++skills % PROGRESS_EVERY === 0) notify(`${skills} skills exported`);
      yield entry;
    }
  }
  await writeArchive(file, entries());
  print(`Exported ${counted(skills, 'skill')} to ${file}`);
  if (problems > 0) throw new HermesError('corrupt', 'The archive lacks what is damaged in the store.');
}

export async function importFrom(to: Connection, file: string): Promise<void> {
  const total = { changed: 0, unchanged: 0, problems: 0 };
  let reported = 0;
  for await (const batch of inBatches(readArchive(file))) {
    const objects = await Promise.all(
      batch.map(async ({ key, bytes }) => ({ key, payload: await toPayload(to, bytes) })),
    );
    const report = await to.store.importObjects({ objects }, to.call);
    for (const problem of report.problems) notify(`not imported: ${problem}`);
    report.notices.forEach(notify);
    total.changed += report.skillsChanged;
    total.unchanged += report.skillsUnchanged;
    total.problems += report.problems.length;
    if (total.changed + total.unchanged >= reported + PROGRESS_EVERY) {
      reported = total.changed + total.unchanged;
      notify(`${reported} skills done`);
    }
  }
  print(`Imported ${counted(total.changed, 'skill')}; ${total.unchanged} unchanged`);
  if (total.problems > 0) throw new HermesError('corrupt', 'Part of the archive was not imported.');
}
