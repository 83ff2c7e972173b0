import { metricsOf } from '@hermes/metrics';
import type { Platform } from '@hermes/platform';
import { Ending, type TurnFinished } from '@hermes/proto';

export interface Metrics {
  countTurn(turn: TurnFinished): void;
}

export function createMetrics(platform: Platform): Metrics {
  const metrics = metricsOf(platform);
  return {
    countTurn({ ending, usage }) {
      metrics.add('turns_total', { ending: Ending[ending].toLowerCase() });
      metrics.add('model_tokens_total', { kind: 'prompt' }, usage?.promptTokens ?? 0);
      metrics.add('model_tokens_total', { kind: 'cached' }, usage?.cachedTokens ?? 0);
      metrics.add('model_tokens_total', { kind: 'completion' }, usage?.completionTokens ?? 0);
    },
  };
}
