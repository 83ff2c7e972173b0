import { keysInBucketEvent } from '@hermes/object-store';
import type { Caller } from '@hermes/proto';
import { requireRole } from '@hermes/rpc';
import { INDEX_JOB_FORMAT, type IndexQueue } from '@hermes/skill-index';
import { skillsAt, splitId } from '@hermes/skill-store';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { documented } from '../routes/documented.js';
import { isAdmin } from './access.js';

export interface BucketEventOptions {
  queue: IndexQueue;
  /** Throws for a request that is not authenticated. */
  callerOf: (request: FastifyRequest) => Caller | Promise<Caller>;
}

/**
 * The webhook for a bucket's events. An event only says where to look, so a false one changes nothing.
 * A body that names no object, such as a git host's push event, brings a reconcile forward.
 */
export function addBucketEventRoute(app: FastifyInstance, { queue, callerOf }: BucketEventOptions): void {
  const doc = documented({
    summary: 'Report a change in the bucket',
    body: 'application/json',
    reply: z.object({ skills: z.int() }),
    status: 202,
  });
  app.post('/v1/store/events', doc, async (request, reply) => {
    const caller = await callerOf(request);
    requireRole(caller, 'publisher', 'report changes to the store');
    const keys = keysInBucketEvent(request.body);
    const own = (id: string): boolean => isAdmin(caller) || splitId(id).team === caller.team;
    const named = skillsAt(keys);
    const [skills, sources] = [named.skills.filter(own), named.sources.filter(own)];

    const job = { formatVersion: INDEX_JOB_FORMAT, skills, sources, reconcile: keys.length === 0 };
    if (job.reconcile || skills.length + sources.length > 0) {
      // Not awaited: in one process the job would hold the reply while a folder settles.
      queue.add(job).catch((err: unknown) => request.log.warn({ err }, 'A bucket event was dropped'));
    }
    return reply.code(202).send({ skills: skills.length + sources.length });
  });
}
