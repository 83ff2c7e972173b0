import { hostname } from 'node:os';
import { isTraceId, type Logger } from '@hermes/telemetry';
import { SpanKind, SpanStatusCode, TraceFlags, type HrTime } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes, type Resource } from '@opentelemetry/resources';
import { BatchSpanProcessor, type ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { LRUCache } from 'lru-cache';
import type { Exporter } from './exporter.js';
import type { Segment, StageRecord } from './span.js';

/** Also the longest that a collector which is down holds up the end of a command. */
const TIMEOUT_MS = 2000;
const SCOPE = { name: 'hermes-skill-runtime' };

/** Hands finished stages to OpenTelemetry's bounded queue. It registers nothing global, so an embedding program keeps its own set-up. */
export function openOtlp(
  url: string,
  { logger, redact }: { logger: Logger; redact: (text: string) => string },
): Exporter {
  const exporter = new OTLPTraceExporter({ url, timeoutMillis: TIMEOUT_MS });
  let failing = false;
  const processor = new BatchSpanProcessor({
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !failing) logger.warn({ err: result.error }, 'The collector did not take traces');
        failing = result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  });
  // Spans are grouped by the identity of their resource.
  const resources = new LRUCache<string, Resource>({
    max: 8,
    memoMethod: (app) =>
      resourceFromAttributes({
        'service.name': `hermes-${app}`,
        ...(app !== 'skill-executor' && { 'host.name': hostname() }),
      }),
  });

  function spanOf(stage: StageRecord, { traceId, owner }: Segment): ReadableSpan {
    const contextOf = (spanId: string) => ({ traceId, spanId, traceFlags: TraceFlags.SAMPLED });
    const attributes = Object.entries({ ...stage.attributes, ...(owner && { team: owner.team }) });
    return {
      name: stage.name,
      kind: stage.name === 'request' ? SpanKind.SERVER : SpanKind.INTERNAL,
      spanContext: () => contextOf(stage.id),
      parentSpanContext: stage.parentId ? contextOf(stage.parentId) : undefined,
      startTime: timeOf(stage.startedAt),
      endTime: timeOf(stage.startedAt + stage.milliseconds),
      duration: timeOf(stage.milliseconds),
      status: stage.error
        ? { code: SpanStatusCode.ERROR, message: stage.error }
        : { code: SpanStatusCode.UNSET },
      attributes: Object.fromEntries(attributes.map(([key, value]) => [`hermes.${key}`, redact(value)])),
      resource: resources.memo(stage.app),
      instrumentationScope: SCOPE,
      ...{ ended: true, links: [], events: [] },
      ...{ droppedAttributesCount: 0, droppedEventsCount: 0, droppedLinksCount: 0 },
    };
  }

  return {
    add(segment) {
      if (isTraceId(segment.traceId))
        for (const stage of segment.stages) processor.onEnd(spanOf(stage, segment));
    },
    // A failure has been logged.
    close: () => processor.shutdown().catch(() => {}),
  };
}

function timeOf(milliseconds: number): HrTime {
  return [Math.floor(milliseconds / 1000), Math.floor((milliseconds % 1000) * 1e6)];
}
