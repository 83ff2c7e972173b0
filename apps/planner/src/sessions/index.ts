import { SessionService } from '@hermes/proto';
import { served, type Served } from '@hermes/rpc';
import type { Parts } from '../parts.js';
import { keepUpSessions } from './lifecycle.js';
import { createSessionService } from './session-service.js';

export async function startSessions(parts: Parts): Promise<Served[]> {
  if (parts.platform.stays) keepUpSessions(parts);
  return [served(SessionService, createSessionService(parts))];
}
