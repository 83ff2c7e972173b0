/**
 * The steps of a live session. Each is atomic, and may be repeated. All take the same keys:
 * 1. lock: a hash of token and until
 * 2. copy: a hash of uid, saved_at, state, turn_count, and each turn under its number. Turns below `archived`
 *    are in the archive, and those of them below `in_context` are dropped; `first` is the lowest still here.
 * 3. unarchived: a sorted set of the sessions that the archive lags behind. Their copies never expire.
 * 4. known: a set of all sessions, archived ones too
 * The first argument is the session's key.
 */

/** Long after its lease, a lock still tells its holder that nobody else has had it. */
const LOCK_KEPT_MS = 3_600_000;

const KEYS = 'local lock, copy, unarchived, known = unpack(KEYS)\nlocal key = ARGV[1]';

/** Arguments: token, lease, and whether only to renew. */
export const LOCK = `${KEYS}
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local held = redis.call('HMGET', lock, 'token', 'until')
if held[1] ~= ARGV[2] and (ARGV[4] == 'renew' or (held[1] and tonumber(held[2]) > now)) then return 0 end
redis.call('HSET', lock, 'token', ARGV[2], 'until', now + ARGV[3])
redis.call('PEXPIRE', lock, ${LOCK_KEPT_MS})
return 1`;

/** Argument: token. */
export const UNLOCK = `${KEYS}
if redis.call('HGET', lock, 'token') == ARGV[2] then redis.call('DEL', lock) end`;

/** Removes the entry that leads from the copy's fingerprint to its id, unless it now leads to another. */
const DROP_FINGERPRINT = `
local old = redis.call('HMGET', copy, 'fingerprint_key', 'id')
if old[1] and old[1] ~= '' and redis.call('GET', old[1]) == old[2] then redis.call('DEL', old[1]) end`;

/** Arguments: token, TTL, the six fields below, in_context, how many turns the archive has, and the last turns. */
export const SAVE = `${KEYS}
if redis.call('HGET', lock, 'token') ~= ARGV[2] then return 0 end
local ttl, uid, id, savedAt, state, fingerprintKey, turnCount, inContext, archived = unpack(ARGV, 3, 11)
if tonumber(redis.call('HGET', copy, 'saved_at') or 0) >= tonumber(savedAt) then return 1 end
redis.call('ZADD', unarchived, 'NX', savedAt, key)
redis.call('SADD', known, key)
${DROP_FINGERPRINT}
if fingerprintKey ~= '' then redis.call('SET', fingerprintKey, id, 'EX', ttl) end
redis.call('HSET', copy, 'uid', uid, 'id', id, 'saved_at', savedAt, 'state', state,
  'fingerprint_key', fingerprintKey, 'turn_count', turnCount, 'in_context', inContext)
local first = turnCount - (#ARGV - 11)
for i = 12, #ARGV do redis.call('HSET', copy, first + i - 12, ARGV[i]) end
redis.call('HSETNX', copy, 'first', first)
redis.call('HSETNX', copy, 'archived', archived)
redis.call('PERSIST', copy)
return 1`;

/** Returns uid, saved_at, turn_count, state and the turns that the archive lacks; nothing if it lacks nothing. */
export const SNAPSHOT = `${KEYS}
if not redis.call('ZSCORE', unarchived, key) then return {} end
local found = redis.call('HMGET', copy, 'uid', 'saved_at', 'turn_count', 'state')
if not found[1] then
  redis.call('ZREM', unarchived, key)
  return {}
end
for number = tonumber(redis.call('HGET', copy, 'archived')), found[3] - 1 do
  found[#found + 1] = redis.call('HGET', copy, number)
end
return found`;

/** Arguments: the uid, saved_at and turn_count that the archive now has, and the TTL. */
export const ARCHIVED = `${KEYS}
local now = redis.call('HMGET', copy, 'uid', 'saved_at', 'archived', 'first', 'in_context')
if now[1] ~= ARGV[2] then return end
local archived = math.max(now[3], ARGV[4])
local first = math.max(now[4], math.min(archived, now[5]))
for number = tonumber(now[4]), first - 1 do redis.call('HDEL', copy, number) end
redis.call('HSET', copy, 'archived', archived, 'first', first)
if now[2] == ARGV[3] then
  redis.call('ZREM', unarchived, key)
  redis.call('EXPIRE', copy, ARGV[5])
end`;

export const EVICT = `${KEYS}
if redis.call('ZSCORE', unarchived, key) then return end
${DROP_FINGERPRINT}
redis.call('UNLINK', copy)`;

/** Takes no session's key. Arguments: saved before when, when to be tried again, how many. */
export const CLAIM = `local unarchived = KEYS[3]
local due = redis.call('ZRANGEBYSCORE', unarchived, 0, ARGV[2], 'LIMIT', 0, ARGV[4])
for _, key in ipairs(due) do redis.call('ZADD', unarchived, ARGV[3], key) end
return due`;
