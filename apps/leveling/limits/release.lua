-- Return a permit, and learn from how its call went. Returns 1 if the breaker is open.
local state, holders, ends, failing, odometer = KEYS[1], KEYS[2], KEYS[4], KEYS[5], KEYS[6]
local token, signal, witness = ARGV[1], ARGV[2], ARGV[3]
local seconds, concurrency = tonumber(ARGV[4]), tonumber(ARGV[5])
local waiting, reading = 'waiting' .. ARGV[6], ARGV[7]

local FAILURES_TO_OPEN = 5
local NEXT_MESSAGE = 0.05  -- seconds for the relay to follow one message with another
local FIRST_COOLDOWN, LONGEST_COOLDOWN = 1, 15

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local function get(field, default) return tonumber(redis.call('HGET', state, field)) or default end
local function set(field, value) redis.call('HSET', state, field, string.format('%.6f', value)) end
local function hold(span) set('held_until', math.max(get('held_until', 0), now + span)) end

redis.call('ZREM', holders, token)
if signal == 'unused' then return 0 end
redis.call('ZADD', odometer, 'GT', reading, 'highest')
redis.call('ZADD', ends, now, token)
redis.call('ZREMRANGEBYSCORE', ends, '-inf', now - 5)

-- Between two messages nobody asks on this priority's behalf, and a lower one would slip in.
set(waiting, math.max(get(waiting, 0), now + NEXT_MESSAGE))

local allowed = math.min(get('allowed', concurrency), concurrency)

if signal == 'throttled' then
  -- Calls that were under way together count as one warning.
  if get('held_until', 0) <= now then set('allowed', math.max(1, allowed / 2)) end
  hold(seconds)
  set('ramp_from', get('held_until'))

elseif signal == 'failed' then
  if not get('failing_since') then
    redis.call('SADD', failing, witness)
    redis.call('EXPIRE', failing, 300)
    if redis.call('SCARD', failing) < FAILURES_TO_OPEN then return 0 end
    set('failing_since', now)
  end
  if get('held_until', 0) <= now then
    set('cooldown', math.min(get('cooldown', FIRST_COOLDOWN / 2) * 2, LONGEST_COOLDOWN))
    hold(get('cooldown'))
  end
  return 1

else
  redis.call('DEL', failing)
  if get('failing_since') then
    redis.call('HDEL', state, 'failing_since', 'cooldown')
    set('ramp_from', now)
    allowed = 1
  end
  if signal == 'succeeded' then
    -- The fastest reply is a minimum that creeps up, so that it follows a provider that slows.
    local fastest = get('fastest', seconds)
    set('fastest', math.min(seconds, fastest + (seconds - fastest) * 0.005))
    local recent = get('latency', seconds) * 0.8 + seconds * 0.2
    local usual = get('usual_latency', seconds) * 0.98 + seconds * 0.02
    set('latency', recent)
    set('usual_latency', usual)
    if recent > 2 * usual + 0.05 then allowed = allowed * 0.9 else allowed = allowed + 1 / allowed end
  end
  if allowed >= concurrency then redis.call('HDEL', state, 'allowed') else set('allowed', math.max(1, allowed)) end
end
return 0
