export type { OpenSession, SessionStore, TokenUsage } from './session-store.js';
export { openSqliteSessions } from './sqlite-sessions.js';
export { sessionsOf } from './open.js';
