import { metricsOf } from '@hermes/metrics';
import { shared, type Platform } from '@hermes/platform';
import type { AppName } from '@hermes/proto';
import { newTraceId, type TraceContext } from '@hermes/telemetry';
import { exporterOf } from './exporter.js';
import { Span, type Recorder } from './span.js';
import { traceStoreOf } from './trace-store.js';

/** The stages with which an app's part of a trace begins. */
const APP_OF = {
  request: 'gateway',
  turn: 'planner',
  call: 'planner',
  proxy: 'planner',
  execute: 'skill-executor',
  index: 'index-builder',
} satisfies Record<string, AppName>;

const recorderOf = shared((platform): Recorder => {
  const metrics = metricsOf(platform);
  return {
    onStage: ({ name, milliseconds }) => metrics.add('stage_seconds', { stage: name }, milliseconds / 1000),
    onSegment(segment) {
      // An executor has no database, and may have no network. Its stages go back with its response.
      if (segment.app === 'skill-executor') return;
      traceStoreOf(platform).add(segment);
      if (!segment.unsampled) exporterOf(platform)?.add(segment);
    },
  };
});

/** Begins this app's part of a trace, or with no context a new trace. */
export function beginStage(
  platform: Platform,
  name: keyof typeof APP_OF,
  context: TraceContext | undefined,
): Span {
  const { traceId = newTraceId(), spanId, unsampled, owner } = context ?? {};
  const prompts = platform.config.tracing.keep_prompts ? new Map<string, string>() : undefined;
  const segment = { traceId, spanId, unsampled, owner, app: APP_OF[name], stages: [], prompts };
  return new Span(name, segment, recorderOf(platform));
}
