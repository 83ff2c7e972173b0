import type { VNode } from 'preact';
import { counted } from '../format.js';
import { useLoad } from '../load.js';
import { catalog } from '../services.js';

const [LOOKED_AT, SUGGESTED] = [40, 4];

/** Suggests requests that the skills themselves give as examples. */
export function Welcome({ onPick }: { onPick: (request: string) => void }): VNode {
  const { data: size } = useLoad((signal) => catalog.measureCatalog({}, signal), []);
  const { data: listed } = useLoad((signal) => catalog.listSkills({ limit: LOOKED_AT }, signal), []);
  const examples = (listed?.skills ?? []).flatMap(({ skill, unavailable }) =>
    skill?.examples[0] && !unavailable ? [{ id: skill.id, request: skill.examples[0] }] : [],
  );
  return (
    <div class="welcome">
      <h2>What do you need done?</h2>
      <p class="muted">
        {size ? `${counted(size.skills, 'skill')} at hand. ` : ''}The model is sent only those that your
        request needs.
      </p>
      <div class="examples">
        {examples.slice(0, SUGGESTED).map(({ id, request }) => (
          <button
            class="card"
            onClick={() => {
              onPick(request);
              document.querySelector('textarea')?.focus();
            }}
          >
            <span class="clamp">{request}</span>
            <span class="muted small clamp">{id}</span>
          </button>
        ))}
      </div>
    </div>
  );
}
