import { Verdict } from '@hermes/proto';
import type { VNode } from 'preact';
import { setParams } from '../address.js';
import { useLoad } from '../load.js';
import { catalog } from '../services.js';
import { Badge, type Tone } from '../ui/marks.js';
import { Loaded } from '../ui/states.js';

const SUGGESTED = 6;
const VERDICTS: Record<Verdict, [string, Tone]> = {
  [Verdict.UNSPECIFIED]: ['Unknown', 'plain'],
  [Verdict.SELECTED]: ['Offered in full', 'good'],
  [Verdict.NAMED]: ['Only named', 'info'],
  [Verdict.OVER_BUDGET]: ['Over the budget', 'warn'],
  [Verdict.RANKED_LOW]: ['Ranked too low', 'warn'],
  [Verdict.UNMET_REQUIREMENT]: ['A requirement is unmet', 'bad'],
  [Verdict.NO_RIGHTS]: ['No right to use it', 'bad'],
  [Verdict.LOAD_ERROR]: ['Failed to load', 'bad'],
  [Verdict.UNKNOWN]: ['No such skill', 'plain'],
};

export function WhyNot({ query, id }: { query: string; id: string }): VNode {
  const load = useLoad(
    async (signal) => {
      const { verdict, lines } = await catalog.explainRoute({ query, id }, signal);
      const unknown = verdict === Verdict.UNKNOWN;
      const alike = unknown
        ? await catalog.listSkills({ idContains: id, limit: SUGGESTED }, signal)
        : undefined;
      return { verdict, lines, alike: alike?.skills.flatMap(({ skill }) => skill?.id ?? []) ?? [] };
    },
    [query, id],
  );
  return (
    <Loaded load={load}>
      {({ verdict, lines: [headline, ...details], alike }) => (
        <div class="padded stack" role="status">
          <div>
            <Badge tone={VERDICTS[verdict][1]}>{VERDICTS[verdict][0]}</Badge>
          </div>
          <p class="lead">{headline}</p>
          {details.map((line) => (
            <p class="muted">{line}</p>
          ))}
          {alike.length > 0 && (
            <div class="row">
              Did you mean
              {alike.map((skill) => (
                <button class="button file" onClick={() => setParams({ skill })}>
                  {skill}
                </button>
              ))}
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
