import { refOf } from '@hermes/context';
import type { EnrichService, ExecutorService, Skill } from '@hermes/proto';
import type { Router } from '@hermes/router';
import type { Call, Client } from '@hermes/rpc';

interface Writers {
  router: Router;
  builder: Client<typeof EnrichService>;
  executor: Client<typeof ExecutorService>;
}

/** Has the model write example requests for the skills that wait, and routes by them too. */
export async function writeExamples(
  waiting: Map<string, Skill>,
  { router, builder, executor }: Writers,
  call: Call,
): Promise<void> {
  for (const [id, light] of waiting) {
    const body = light.hasInstructions ? (await executor.readSkill({ skill: refOf(light) }, call)).text : '';
    const { examples } = await builder.writeExamples({ skill: { ...light, body } }, call);
    if (waiting.get(id) !== light) continue;
    waiting.delete(id);
    router.put({ ...light, body }, examples);
  }
}
