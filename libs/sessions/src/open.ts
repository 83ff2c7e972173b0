import { shared } from '@hermes/platform';
import { openSqliteSessions } from './sqlite-sessions.js';

export const sessionsOf = shared(({ dataDir }) => openSqliteSessions(dataDir));
