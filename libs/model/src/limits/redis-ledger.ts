import { randomUUID } from 'node:crypto';
import type { Redis } from 'ioredis';
import { limitsFor, localLedger, MINUTE_MS, type Ledger, type Limits } from './ledger.js';

/** A process that stops asking loses its place in line. */
const PLACE_MS = 500;

const NOW = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/**
 * Keys, all sorted sets: slots by the end of their lease; calls by their start; waiting processes by the rank
 * of their first call, and by when they lose that place; endpoints by the end of their pause.
 * Returns the endpoint, or else the milliseconds to wait. A limit of 0 is none.
 */
const TAKE = `${NOW}
local slots, starts, line, places, pauses = unpack(KEYS)
local slot, process, rank, lease = unpack(ARGV)
local concurrent, perMinute = tonumber(ARGV[5]), tonumber(ARGV[6])

local endpoint, pause
for i = 7, #ARGV do
  local left = math.max(0, (redis.call('ZSCORE', pauses, ARGV[i]) or 0) - now)
  if not pause or left < pause then endpoint, pause = ARGV[i], left end
end
if concurrent == 0 and perMinute == 0 then return pause > 0 and pause or endpoint end

redis.call('ZREMRANGEBYSCORE', slots, 0, now)
redis.call('ZREMRANGEBYSCORE', starts, 0, now - ${MINUTE_MS})
for _, gone in ipairs(redis.call('ZRANGEBYSCORE', places, 0, now)) do
  redis.call('ZREM', line, gone)
  redis.call('ZREM', places, gone)
end
redis.call('ZREM', line, process)
local ahead = redis.call('ZCOUNT', line, '-inf', '(' .. rank)
local limiting = perMinute > 0 and redis.call('ZRANGE', starts, -perMinute, -perMinute, 'WITHSCORES')[2]
local wait = math.max(pause, limiting and limiting + ${MINUTE_MS} - now or 0)
if wait > 0 or (concurrent > 0 and redis.call('ZCARD', slots) + ahead >= concurrent)
  or (perMinute > 0 and redis.call('ZCARD', starts) + ahead >= perMinute) then
  redis.call('ZADD', line, rank, process)
  redis.call('ZADD', places, now + ${PLACE_MS}, process)
  return wait
end
if concurrent > 0 then redis.call('ZADD', slots, now + lease, slot) end
if perMinute > 0 then redis.call('ZADD', starts, now, slot) end
return endpoint`;

/** Puts off a member's time to that many milliseconds from now. */
const PUT_OFF = `${NOW}
redis.call('ZADD', KEYS[1], 'GT', now + ARGV[2], ARGV[1])`;

/**
 * For all processes on one Redis. A slot is a lease, so that one whose holder was killed comes free.
 * While Redis is away, each process keeps the limits by itself.
 */
export function redisLedger(
  connecting: Promise<Redis>,
  prefix: string,
  limits: Limits,
  leaseMs = 5000,
): Ledger {
  const key = (name: string): string => `${prefix}:model:${name}`;
  const keys = ['slots', 'starts', 'line', 'places', 'pauses'].map(key);
  const process = randomUUID();
  const alone = localLedger(limits);

  async function ask<T>(command: (redis: Redis) => Promise<T>): Promise<T | undefined> {
    const redis = await connecting;
    return redis.status === 'ready' ? command(redis).catch(() => undefined) : undefined;
  }
  const putOff = (set: string, member: string, ms: number): Promise<unknown> =>
    ask((redis) => redis.eval(PUT_OFF, 1, key(set), member, ms));

  return {
    async take(ticket) {
      const slot = randomUUID();
      const { concurrent, perMinute } = limitsFor(ticket, limits);
      const bounds = [concurrent, perMinute].map((limit) => (limit === Infinity ? 0 : limit));
      const args = [slot, process, ticket.rank, leaseMs, ...bounds, ...ticket.endpoints];
      const answer = await ask((redis) => redis.eval(TAKE, keys.length, ...keys, ...args));
      if (typeof answer === 'number') return { waitMs: answer };
      if (typeof answer !== 'string') return alone.take(ticket);
      if (concurrent === Infinity) return { endpoint: answer, release: () => {} };

      const renewal = setInterval(() => void putOff('slots', slot, leaseMs), leaseMs / 4).unref();
      return {
        endpoint: answer,
        release() {
          clearInterval(renewal);
          void ask((redis) => redis.zrem(key('slots'), slot));
        },
      };
    },
    async pause(endpoint, ms) {
      await Promise.all([alone.pause(endpoint, ms), putOff('pauses', endpoint, Math.ceil(ms))]);
    },
  };
}
