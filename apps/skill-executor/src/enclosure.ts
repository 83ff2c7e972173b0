import { rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { HermesError } from '@hermes/errors';
import { admit, isPrivateHost, type Network } from '@hermes/grants';
import { Egress, type Launch, type Runner, type Scratch } from '@hermes/sandbox';

/** How one sandbox is to be started. */
export interface Setup extends Omit<Launch, 'workFolder' | 'egress'> {
  runner: Runner;
  /** Absent for no network at all. With no hosts, it still learns which ones the skill asks for. */
  reach?: { hosts: string[]; trusted?: string[]; network: Network };
}

/** What a sandbox has outside its process: a working folder, and perhaps a way out. */
export interface Enclosure {
  launch: Launch;
  egress?: Egress;
  /** The working folder stays until this is done, even if the process ends meanwhile. */
  withFolder: (work: (folder: string) => Promise<void>) => Promise<void>;
  /** Once the process has ended. Returns the refusals that nobody has taken. */
  close(): Promise<HermesError[]>;
}

export async function openEnclosure(
  { runner, reach, ...given }: Setup,
  scratch: Scratch,
): Promise<Enclosure> {
  const launch: Launch = { ...given, workFolder: await scratch.newFolder() };
  let egress: Egress | undefined;
  if (reach && runner.name !== 'none') {
    const socket = `${launch.workFolder}.sock`;
    const toLoopback = [...reach.hosts, ...(reach.trusted ?? [])].some(isPrivateHost);
    egress = await Egress.listen(socket, (hostname, port) => admit({ hostname, port }, reach, reach.network));
    launch.egress = { socket, toLoopback };
  }
  if (launch.packagesFolder && runner.name === 'none') {
    // `import` takes no search path, and there are no mounts. A skill's own node_modules stays.
    const link = join(launch.skillFolder, 'node_modules');
    await rm(link, { force: true }).catch(() => {});
    await symlink(join(launch.packagesFolder, 'node_modules'), link, 'junction').catch(() => {});
  }
  let working = Promise.resolve();
  return {
    launch,
    egress,
    withFolder: (work) => (working = work(launch.workFolder)),
    async close() {
      egress?.close();
      await working.catch(() => {});
      await scratch.remove(launch.workFolder);
      return egress?.takeDenials() ?? [];
    },
  };
}
