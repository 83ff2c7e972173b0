export { createLogger, silentLogger, type Logger } from './logger.js';
export {
  currentTrace,
  currentTraceparent,
  inTrace,
  isTraceId,
  newSpanId,
  newTraceId,
  parseTraceparent,
  streamInTrace,
  traceOf,
  type TraceContext,
} from './trace-context.js';
