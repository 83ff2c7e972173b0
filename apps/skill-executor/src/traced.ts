import { create } from '@bufbuild/protobuf';
import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import { ExecuteResponseSchema, StageSchema, type ExecutorService } from '@hermes/proto';
import type { Service } from '@hermes/rpc';
import { traceOf } from '@hermes/telemetry';
import { beginStage } from '@hermes/tracing';

type Executor = Service<typeof ExecutorService>;

/** The same service, which hands each call's stages back for the planner to keep. */
export function traced(platform: Platform, executor: Executor): Executor {
  const metrics = metricsOf(platform);
  return {
    ...executor,
    async execute(request, call) {
      const span = beginStage(platform, 'execute', traceOf(call.caller));
      const response = await span.run(() => executor.execute(request, call));
      const { stages } = span.segment;
      for (const { name, attributes, milliseconds } of stages) {
        const from = name === 'start_sandbox' ? 'new_sandbox' : attributes.from;
        if (from) metrics.add('skill_load_seconds', { from }, milliseconds / 1000);
      }
      return {
        ...create(ExecuteResponseSchema, response),
        stages: stages.map((stage) => create(StageSchema, stage)),
      };
    },
  };
}
