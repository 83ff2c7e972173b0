// Each change is one script, so the budget holds however many processes write. The braces put all keys in
// one cluster slot, which lets a script reach the values that it evicts.
export const prefixOf = (namespace: string): string => `{${namespace}-cache}:`;

/** KEYS of every script. ARGV[1] is always the entry's Redis key. */
export const LEDGERS = ['by-use', 'by-expiry', 'charges'];

const PRELUDE = `
local byUse, byExpiry, charges = KEYS[1], KEYS[2], KEYS[3]
local key = ARGV[1]

local function nextUse()
  return (redis.call('ZREVRANGE', byUse, 0, 0, 'WITHSCORES')[2] or 0) + 1
end

local function refund(entry)
  local charge = redis.call('HGET', charges, entry)
  redis.call('ZREM', byUse, entry)
  redis.call('ZREM', byExpiry, entry)
  if charge then
    redis.call('HDEL', charges, entry)
    redis.call('HINCRBY', charges, 'total', '-' .. charge)
  end
end

local function drop(entry)
  redis.call('UNLINK', entry)
  refund(entry)
end
`;

/** Returns the envelope, or nil. A full Redis refuses to record the use, and the read still succeeds. */
export const GET = `${PRELUDE}
local envelope = redis.call('GET', key)
if envelope then redis.pcall('ZADD', byUse, 'XX', nextUse(), key) end
return envelope
`;

/** Returns the number of entries and their total charge. */
export const CONTENTS = `${PRELUDE}
return {redis.call('ZCARD', byUse), tonumber(redis.call('HGET', charges, 'total') or 0)}
`;

export const DELETE = `${PRELUDE}
drop(key)
`;

/** ARGV: key, envelope, charge, TTL in milliseconds, budget. Returns 1 if the entry was kept. */
export const SET = `${PRELUDE}
local envelope, charge, ttl, budget = ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

-- This must be the first write: Redis checks maxmemory for no later one in a script.
local stored = redis.pcall('SET', key, envelope, 'PX', ttl)
if stored.err then
  if not string.find(stored.err, 'OOM') then return stored end
  drop(key)
  return 0
end
refund(key)

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
for _, expired in ipairs(redis.call('ZRANGEBYSCORE', byExpiry, '-inf', now, 'LIMIT', 0, 1000)) do
  drop(expired)
end
while (redis.call('HGET', charges, 'total') or 0) + charge > budget do
  local oldest = redis.call('ZRANGE', byUse, 0, 0)[1]
  -- Charges with no entries are what is left when someone deletes a part of the ledger.
  if oldest then drop(oldest) else redis.call('UNLINK', charges) end
end

redis.call('ZADD', byUse, nextUse(), key)
redis.call('ZADD', byExpiry, now + ttl, key)
redis.call('HSET', charges, key, charge)
redis.call('HINCRBY', charges, 'total', charge)

-- The ledger goes with its last entry, so a cache that nobody uses leaves nothing behind.
local last = redis.call('ZREVRANGE', byExpiry, 0, 0, 'WITHSCORES')[2]
for _, name in ipairs(KEYS) do redis.call('PEXPIREAT', name, last) end
return 1
`;
