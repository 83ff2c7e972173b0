export { exportSession, sessionAsJson, transcriptAsJson } from './json.js';
export { openSessions, sessionsOf } from './open.js';
export type {
  AgeRules,
  OpenSession,
  Owner,
  SessionStore,
  SessionSummary,
  Stage,
  TokenUsage,
} from './session-store.js';
export { STAGES } from './session-store.js';
