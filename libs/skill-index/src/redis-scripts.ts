/**
 * The index's steps, each atomic. All take the same keys:
 * 1. entries: a hash, id to encoded entry
 * 2. stamps: a hash, id to stamp
 * 3. log: a sorted set of ids, scored by the generation that last wrote each
 * 4. head: a hash of format, epoch, generation, whole and rows
 */

const FORMAT = 1;

/** Sets `head`, to false unless all four keys agree: losing any one of them counts as a wipe. */
const READ_HEAD = `
local entries, stamps, log, headKey = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local head = redis.call('HMGET', headKey, 'epoch', 'generation', 'whole', 'rows', 'format')
if head[5] and tonumber(head[5]) > ${FORMAT} then
  return redis.error_reply('ERR the index was written by a newer release; upgrade hsr')
end
local rows = tonumber(head[4])
if rows ~= redis.call('HLEN', entries) or rows ~= redis.call('HLEN', stamps)
  or rows ~= redis.call('ZCARD', log) then
  head = false
end
`;

export const HEAD = `${READ_HEAD} return head or {}`;

/** Arguments: a generation, a limit. Returns the head and rows of id, generation, stamp and entry. */
export const ROWS_AFTER = `${READ_HEAD}
if not head then return {{}, {}} end
local found = {}
for i, id in ipairs(redis.call('ZRANGEBYSCORE', log, '(' .. ARGV[1], '+inf', 'LIMIT', 0, ARGV[2])) do
  found[i] = {id, redis.call('ZSCORE', log, id), redis.call('HGET', stamps, id), redis.call('HGET', entries, id)}
end
return {head, found}
`;

/** Argument: the epoch to use if a new one is needed. */
export const BEGIN = `${READ_HEAD}
if head then return head end
redis.call('UNLINK', entries, stamps, log)
redis.call('HSET', headKey, 'format', ${FORMAT}, 'epoch', ARGV[1], 'generation', 0, 'whole', 0, 'rows', 0)
return {ARGV[1], '0', '0'}
`;

/**
 * Arguments: the epoch, a channel, then id, expected stamp, stamp, "keep" or "set", and entry for each write.
 * Generations follow the clock, so that a Redis restored from an old snapshot never gives one out twice.
 */
export const WRITE = `${READ_HEAD}
if not head or head[1] ~= ARGV[1] then return false end
local generation = math.max(tonumber(head[2]), redis.call('TIME')[1] * 1000000)
local lost = {}
for i = 3, #ARGV, 5 do
  local id = ARGV[i]
  if (redis.call('HGET', stamps, id) or '') ~= ARGV[i + 1] then
    table.insert(lost, id)
  else
    generation = generation + 1
    local text = string.format('%.0f', generation)
    rows = rows + redis.call('HSET', stamps, id, ARGV[i + 2])
    redis.call(ARGV[i + 3] == 'keep' and 'HSETNX' or 'HSET', entries, id, ARGV[i + 4])
    redis.call('ZADD', log, text, id)
    redis.call('HSET', headKey, 'generation', text, 'rows', rows)
  end
end
if head[3] == '1' then redis.call('PUBLISH', ARGV[2], '') end
return lost
`;

/** Arguments: the epoch, a channel. */
export const MARK_WHOLE = `${READ_HEAD}
if not head or head[1] ~= ARGV[1] then return false end
redis.call('HSET', headKey, 'whole', 1)
return redis.call('PUBLISH', ARGV[2], '')
`;
