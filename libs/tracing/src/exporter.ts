import { redactorOf } from '@hermes/audit';
import { shared, type Platform } from '@hermes/platform';
import { inTrace } from '@hermes/telemetry';
import type { Segment } from './span.js';

export interface Exporter {
  add(segment: Segment): void;
  /** Sends what waits. */
  close(): Promise<void>;
}

/** Undefined unless a collector is named. Only then are OpenTelemetry's packages loaded. */
export const exporterOf = shared((platform): Exporter | undefined => {
  const { logger } = platform;
  const url = collectorOf(platform);
  if (!url) return undefined;
  const opening = inTrace(undefined, () =>
    import('./otlp.js')
      .then(({ openOtlp }) => openOtlp(url, { logger, redact: redactorOf(platform).text }))
      .catch((err: unknown) => logger.warn({ err }, 'Traces cannot be exported')),
  );
  return {
    add: (segment) => inTrace(undefined, () => void opening.then((otlp) => otlp?.add(segment))),
    close: async () => (await opening)?.close(),
  };
});

/** Our key first, then OpenTelemetry's own variables. */
function collectorOf({ config, env }: Platform): string | undefined {
  const withPath = (base = ''): string => base && `${base.replace(/(\/v1\/traces)?\/*$/, '')}/v1/traces`;
  if (config.tracing.otlp_url) return withPath(config.tracing.otlp_url);
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none')
    return undefined;
  return env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || withPath(env.OTEL_EXPORTER_OTLP_ENDPOINT);
}
