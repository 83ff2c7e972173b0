import { setImmediate } from 'node:timers/promises';
import { createEvictionPolicy, MemoryTier, type EntryCost, type Resident } from '@hermes/tiers';

/** How many calls are replayed before other requests get a turn. */
const AT_ONCE = 50;

export interface RecordedCall {
  id: string;
  version: string;
  /** Calls with different owners never share a sandbox. */
  owner: string;
  parsed: EntryCost;
  /** Absent for a skill that keeps no process. */
  sandbox?: EntryCost;
}

export interface Settings {
  budgetBytes: number;
  policy: Parameters<typeof createEvictionPolicy>[0];
  /** A call of each skill that is started first. */
  warm: RecordedCall[];
}

type Held = Resident & { holders: number };

/** How many of the calls, one after another, would find their skill ready on one executor that has just started. */
export async function replay(
  calls: RecordedCall[],
  settings: Settings,
  signal?: AbortSignal,
): Promise<number> {
  const tier = new MemoryTier({ ...settings, policy: createEvictionPolicy(settings.policy) });
  const held = new Map<string, Held>();

  function admit(name: string, key: string, cost: EntryCost, needs?: Held): Held {
    const resident: Held = {
      ...{ key, ...cost, holders: 0 },
      get inUse() {
        return resident.holders > 0;
      },
      async evict() {
        held.delete(name);
        if (needs) needs.holders--;
      },
    };
    if (needs) needs.holders++;
    held.set(name, resident);
    tier.add(resident);
    return resident;
  }

  /** The steps are an executor's own: hold the parsed skill, make room for a sandbox, use both, and trim. */
  function take({ id, version, owner, parsed, sandbox }: RecordedCall, isUse: boolean): boolean {
    const [skillName, sandboxName] = [`${id} ${version}`, `${id} ${version} ${owner}`];
    const hit = held.has(sandbox ? sandboxName : skillName);
    const skill = held.get(skillName) ?? admit(skillName, `parsed:${version}`, parsed);
    skill.holders++;
    if (isUse) tier.used(skill);
    if (sandbox && (isUse || tier.wouldAdmit(version, sandbox))) {
      if (!hit) tier.trim(sandbox.bytes);
      const started = held.get(sandboxName) ?? admit(sandboxName, version, sandbox, skill);
      if (isUse) tier.used(started);
    }
    skill.holders--;
    tier.trim();
    return hit;
  }

  for (const call of settings.warm) take(call, false);
  let hits = 0;
  for (const [i, call] of calls.entries()) {
    if (i % AT_ONCE === 0) await setImmediate(undefined, { signal });
    if (take(call, true)) hits++;
  }
  return hits;
}
