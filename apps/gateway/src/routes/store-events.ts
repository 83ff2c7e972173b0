import { keysInBucketEvent } from '@hermes/object-store';
import type { Platform } from '@hermes/platform';
import { requireRole } from '@hermes/rpc';
import { INDEX_JOB_FORMAT, indexQueueOf } from '@hermes/skill-index';
import { skillsAt, splitId } from '@hermes/skill-store';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented } from '../http/documented.js';
import { isAdmin } from '../store/access.js';

/**
 * The webhook for a bucket's events. An event only says where to look, so a false one changes nothing.
 * A body that names no object, such as a git host's push event, brings a reconcile forward.
 */
export function addStoreEventRoute(app: FastifyInstance, platform: Platform): void {
  const queue = indexQueueOf(platform);
  const doc = documented({
    summary: 'Report a change in the bucket',
    body: 'application/json',
    reply: z.object({ skills: z.int() }),
    status: 202,
  });
  app.post('/v1/store/events', doc, async (request, reply) => {
    const { caller } = request;
    requireRole(caller, 'publisher', 'report changes to the store');
    const keys = keysInBucketEvent(request.body);
    const own = (id: string): boolean => isAdmin(caller) || splitId(id).team === caller.team;
    const named = skillsAt(keys);
    const [skills, sources] = [named.skills.filter(own), named.sources.filter(own)];

    const job = { formatVersion: INDEX_JOB_FORMAT, skills, sources, reconcile: keys.length === 0 };
    if (job.reconcile || skills.length + sources.length > 0) {
      // Not awaited: in one process the job would hold the reply while a folder settles.
      queue.add(job).catch((err: unknown) => platform.logger.warn({ err }, 'A bucket event was dropped'));
    }
    return reply.code(202).send({ skills: skills.length + sources.length });
  });
}
