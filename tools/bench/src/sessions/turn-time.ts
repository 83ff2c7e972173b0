import { promptTokens } from '@hermes/context';
import type { ChatRequest } from '@hermes/model';
import { runSkill } from '@hermes/scripted-model';
import { percentile, round, type Figures } from '../benchmark.js';
import { depotExchange, SHIPMENTS } from './growth.js';
import { onStage } from './stage.js';

/** Two whole rounds of compaction. */
const SAMPLES = 40;
const ROWS = 8;

/** Times turns of sessions of three ages, one of each in turn, so that the machine's load falls on all alike. */
export function measureTurnTime(): Promise<Figures> {
  return onStage([SHIPMENTS], {}, async (play) => {
    const lengths = new Map<string, number>();
    let [played, largest] = [0, 0];
    const turn = async (session: string): Promise<number> => {
      lengths.set(session, (lengths.get(session) ?? 0) + 1);
      const { text, skill, args, result, answer } = depotExchange(++played, ROWS);
      const { requests, milliseconds } = await play({
        session,
        text,
        result,
        moves: [runSkill(skill, args), answer],
      });
      largest = Math.max(largest, promptTokens(requests[0] as ChatRequest));
      return milliseconds;
    };
    const bringTo = async (session: string, length: number): Promise<void> => {
      while ((lengths.get(session) ?? 0) < length) await turn(session);
    };

    await bringTo('old', 1000 - SAMPLES / 2);
    await bringTo('middling', 100 - SAMPLES / 2);
    const times: [number[], number[], number[]] = [[], [], []];
    for (let sample = 0; sample < SAMPLES; sample++) {
      const young = `young ${Math.floor(sample / 10)}`;
      await bringTo(young, 5);
      for (const [age, session] of [young, 'middling', 'old'].entries())
        times[age]?.push(await turn(session));
    }
    const [at10, at100, at1000] = times.map((samples) => percentile(samples, 0.5)) as [
      number,
      number,
      number,
    ];
    return {
      turn_ms_at_10: round(at10, 1),
      turn_ms_at_100: round(at100, 1),
      turn_ms_at_1000: round(at1000, 1),
      turn_time_ratio: round(at1000 / at10, 2),
      largest_prompt_tokens: largest,
    };
  });
}
