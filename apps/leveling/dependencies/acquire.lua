-- Grant up to one permit for each token. Returns how many, the seconds to wait before asking again,
-- and the highest call watermark. With no seconds, the work should go back to the relay.
-- To look is to learn how many permits there are, and to wait in line if there are none.
local state, holders, starts, ends, watermark, streak = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local rate, concurrency, rank, lease = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local may_probe, looking, tokens = ARGV[5] == '1', ARGV[7] == 'look', {}
for token in ARGV[6]:gmatch('%S+') do tokens[#tokens + 1] = token end

local SHORTEST_POLL, POLL = 0.001, 0.01
local MARGIN = 0.01        -- for calls that reach the provider a little closer together than they left
local BURST = 0.3          -- seconds of unused rate that may be caught up at once
local RAMP = 10            -- seconds from a tenth of the rate to all of it
local PASSED_OVER = 19     -- a waiting priority gets at least one call in twenty

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local function get(field, default) return tonumber(redis.call('HGET', state, field)) or default end
local function set(field, value) redis.call('HSET', state, field, string.format('%.6f', value)) end

-- A rate with a fraction has a window of over a second: 1.9 a second is 2 calls in 1.05 seconds.
local calls_per_period = math.ceil(rate)
local period = rate > 0 and calls_per_period / rate or 1

-- Calls that Redis has forgotten may be under way: wait until they renew or leave the window.
-- A server that has restarted or taken over has a new id, and its data may be an old copy.
local server = tonumber(tostring(redis.pcall('INFO', 'server')):match('run_id:(%x%x%x%x%x%x%x)') or '0', 16)
if not get('known_since') or get('server') ~= server then
  set('known_since', now)
  set('server', server)
end
if redis.call('ZREMRANGEBYSCORE', holders, '-inf', now) > 0 then set('known_since', now - period + 0.3) end

local seen = redis.call('ZSCORE', watermark, 'highest')
local checking_until = tonumber(redis.call('HGET', streak, 'checking_until'))
local probing = get('failing_since') or (checking_until or 0) > now
if probing and not may_probe then return {0, false, seen} end
local closed_until = math.max(get('known_since') + period + 0.3, get('held_until', 0))
if closed_until > now then return {0, tostring(closed_until - now), seen} end

-- The next permit goes to the most urgent priority that is waiting.
local waiting, passed = {}, {}
for other = 1, 3 do
  waiting[other], passed[other] = get('waiting' .. other, 0) > now, get('passed' .. other, 0)
end

local function has_turn()
  local turn
  for other = 1, 3 do
    if other == rank or waiting[other] then
      if not turn or passed[other] >= PASSED_OVER then turn = other end
    end
  end
  return turn == rank
end

-- A call reaches the provider some time after its permit, and at the latest one fastest reply
-- before its end. Counting both ways keeps the provider's own sliding second within the rate.
local function calls_in_window(in_flight)
  local fastest = get('fastest', 0)
  redis.call('ZREMRANGEBYSCORE', starts, '-inf', now - period - MARGIN)
  local by_start = redis.call('ZCARD', starts)
  if fastest >= period then return by_start end
  return math.max(by_start, in_flight + redis.call('ZCOUNT', ends, now - period - MARGIN + fastest, '+inf'))
end

local allowed = math.min(concurrency, math.floor(get('allowed', concurrency)))
if get('failing_since') then allowed = 1 end
local interval = rate > 0 and 1 / (rate * math.min(1, 0.1 + (now - get('ramp_from', 0)) / RAMP)) or 0

local granted, permits, held = 0, {}, redis.call('ZCARD', holders)
local expiry = string.format('%.6f', now + lease)
local wait = rate > 0 and POLL or math.min(POLL, math.max(SHORTEST_POLL, get('latency', 1) / 40))
if probing then
  local under_way = redis.call('ZSCORE', holders, redis.call('HGET', streak, 'probe') or '')
  allowed = math.min(allowed, under_way and 0 or held + 1)
end

local room, paced = allowed - held, math.max(get('paced_until', 0), now)
if rate > 0 and room > 0 then
  room = math.min(room, calls_per_period - calls_in_window(held), math.floor((now + BURST - paced) / interval) + 1)
end

for _, token in ipairs(tokens) do
  if granted >= room or not has_turn() then break end
  if rate > 0 then redis.call('ZADD', starts, now, token) end
  for other = rank + 1, 3 do
    if waiting[other] then passed[other] = redis.call('HINCRBY', state, 'passed' .. other, 1) end
  end
  granted, passed[rank] = granted + 1, 0
  permits[2 * granted - 1], permits[2 * granted] = expiry, token
end

if granted > 0 then
  redis.call('ZADD', holders, unpack(permits))
  redis.call('HDEL', state, 'passed' .. rank)
  if rate > 0 then set('paced_until', paced + granted * interval) end
  if probing or checking_until then redis.call('HSET', streak, 'probe', permits[#permits]) end
end

if looking and room > 0 and has_turn() then return {room, '0', seen} end
if looking or granted < #tokens then
  local too_early = paced + granted * interval - now - BURST
  if too_early > 0 and held + granted < allowed then wait = too_early end
  set('waiting' .. rank, now + wait + 0.1)
  set('refused_at', now)
else
  redis.call('HDEL', state, 'waiting' .. rank)
end
return {granted, tostring(wait), seen}
