-- Return the permits of calls that ended alike, and learn from them. Returns whether the breaker is
-- open and, if the dependency refuses everything, for how many seconds it has done so.
--
-- One reply never shows whose fault a failure is. The failures since the last success are a streak,
-- in which each subject (an item, or its recipient) counts once. A subject that has failed before
-- the last success does not count again. A suspicious streak is checked with probes.
local state, holders, ends, watermark = KEYS[1], KEYS[2], KEYS[4], KEYS[5]
local streak, subjects, bounces = KEYS[6], KEYS[7], KEYS[8]
local concurrency, waiting, calls_made = tonumber(ARGV[1]), 'waiting' .. ARGV[2], ARGV[3]
local signal, subject, reason = ARGV[4], ARGV[5], ARGV[6]
local asked_wait, confirmed = tonumber(ARGV[7]), ARGV[8] == '1'
local calls = ARGV[9]  -- for each: its token, its seconds, and the seconds since it ended
local eases, lasting_doubt = ARGV[10] == '1', ARGV[11] == '1'

local SUSPICIOUS, CONVINCING = 5, 10  -- subjects in one streak
local BOUNCES_IN_A_ROW = 90           -- more, for a rejection that was lately seen among successes
local PROBES_TO_PAUSE = 3
local CHECKING = 5                    -- seconds for which only probes are let through
local FIRST_COOLDOWN, LONGEST_COOLDOWN = 1, 15
local DOUBT_GROWTH, LONGEST_AFTER_DOUBT = 1.25, 6 * 3600
local NEXT_MESSAGE = 0.05             -- seconds for the relay to follow one message with another
local HOUR, DAY, MOST_SUBJECTS = 3600, 86400, 10000

local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local function get(field, default, hash) return tonumber(redis.call('HGET', hash or state, field)) or default end
local function set(field, value, hash) redis.call('HSET', hash or state, field, string.format('%.6f', value)) end
local function hold(span) set('held_until', math.max(get('held_until', 0), now + span)) end

local tokens, endings, durations = {}, {}, {}
local probe_token, probe = redis.call('HGET', streak, 'probe'), false
local started, ended = 0, 0  -- the latest of each
for token, took, ago in calls:gmatch('(%S+) (%S+) (%S+)') do
  local seconds, at = tonumber(took), now - ago
  tokens[#tokens + 1], durations[#durations + 1] = token, seconds
  endings[#endings + 1] = string.format('%.6f', at)
  endings[#endings + 1] = token
  started, ended = math.max(started, at - seconds), math.max(ended, at)
  probe = probe or token == probe_token
end

redis.call('ZREM', holders, unpack(tokens))
if signal == 'unused' then return {0} end
if calls_made ~= '0' then redis.call('ZADD', watermark, 'GT', calls_made, 'highest') end
redis.call('ZADD', ends, unpack(endings))
redis.call('ZREMRANGEBYSCORE', ends, '-inf', now - 5)

-- Between two messages nobody asks on this priority's behalf, and a lower one would slip in.
set(waiting, math.max(get(waiting, 0), now + NEXT_MESSAGE))

local allowed = math.min(get('allowed', concurrency), concurrency)

-- Returns the streak's subjects of this kind of failure, and whether this one is new.
local function count_failure(kind)
  redis.call('ZREMRANGEBYSCORE', subjects, '-inf', now - DAY)
  redis.call('ZREMRANGEBYRANK', subjects, 0, -MOST_SUBJECTS)
  local new = redis.call('ZADD', subjects, 'NX', now, signal .. ' ' .. subject)
  if not get('began', nil, streak) then set('began', started, streak) end
  set('latest', ended, streak)
  redis.call('EXPIRE', streak, DAY)
  return redis.call('HINCRBY', streak, kind, new), new == 1
end

local function check_with_probes()
  set('checking_until', math.max(get('held_until', 0), now) + CHECKING, streak)
end

local function open_breaker(wait_longer)
  if not get('failing_since') then set('failing_since', now) end
  if get('held_until', 0) > now then return end
  local cooldown = get('cooldown')
  cooldown = cooldown and math.min(cooldown * (wait_longer and 2 or 1), LONGEST_COOLDOWN) or FIRST_COOLDOWN
  set('cooldown', cooldown)
  hold(cooldown)
end

local function close_breaker()
  -- While calls end in doubt, a search that works does not show that the next call will.
  if get('doubts', nil, streak) then return end
  redis.call('HDEL', streak, 'failed')
  if not get('failing_since') or get('broken', nil, streak) then return end
  redis.call('HDEL', state, 'failing_since', 'cooldown')
  set('ramp_from', now)
  allowed = 1
  set('allowed', allowed)
end

local function declare_broken(wait_longer)
  set('broken', 1, streak)
  open_breaker(wait_longer)
  return {1, tostring(now - get('began', now, streak))}
end

local function end_streak()
  if redis.call('EXISTS', streak) == 0 then return end
  -- A call that was already under way does not show that the dependency still takes work.
  if probe or started > get('latest', now, streak) then
    for _, kind in ipairs(redis.call('HKEYS', streak)) do
      if kind:sub(1, 9) == 'rejected ' then redis.call('SADD', bounces, kind) end
    end
    if redis.call('TTL', bounces) == -1 then redis.call('EXPIRE', bounces, HOUR) end
  end
  redis.call('DEL', streak)
end

local function adapt_concurrency()
  local fastest, recent = get('fastest', durations[1]), get('latency', durations[1])
  local usual = get('usual_latency', durations[1])
  for _, seconds in ipairs(durations) do
    -- The fastest reply is a minimum that creeps up, so that it follows a provider that slows.
    fastest = math.min(seconds, fastest + (seconds - fastest) * 0.005)
    recent = recent * 0.8 + seconds * 0.2
    usual = usual * 0.98 + seconds * 0.02
    -- One slow reply is not held against the quick ones after it. The bounds on a step keep the
    -- pace of change the same for a thousand calls at once as for twenty.
    if math.min(seconds, recent) > 2 * usual + 0.05 then allowed = math.max(1, allowed * 0.9, allowed - 2)
    else allowed = math.min(concurrency, allowed + math.max(1 / allowed, 0.05)) end
  end
  set('fastest', fastest)
  set('latency', recent)
  set('usual_latency', usual)
  if allowed >= concurrency or not eases then redis.call('HDEL', state, 'allowed') else set('allowed', allowed) end
end

if signal == 'succeeded' then
  end_streak()
  close_breaker()
  adapt_concurrency()

elseif signal == 'answered' then
  close_breaker()

elseif signal == 'failed' then
  local count, new = count_failure(signal)
  if count >= SUSPICIOUS or get('failing_since') then open_breaker(new) end
  if lasting_doubt then
    -- Each such probe leaves one more item for an operator, so they become ever rarer.
    local doubts = redis.call('HINCRBY', streak, 'doubts', probe and 1 or 0)
    if probe then hold(math.min(DOUBT_GROWTH ^ doubts, LONGEST_AFTER_DOUBT)) end
  end

elseif signal == 'retry' then
  local count = count_failure(signal)
  -- The dependency answers, so frequent probes do it no harm.
  if get('failing_since') or (probe and count >= CONVINCING) then open_breaker(false)
  elseif count >= SUSPICIOUS then check_with_probes() end

elseif signal == 'rejected' then
  local kind = 'rejected ' .. reason
  local count, new = count_failure(kind)
  count = count - redis.call('SISMEMBER', bounces, kind) * BOUNCES_IN_A_ROW
  local probes = redis.call('HINCRBY', streak, 'probes ' .. kind, (probe and new) and 1 or 0)
  if count >= CONVINCING and probes >= PROBES_TO_PAUSE then return declare_broken(new) end
  close_breaker()
  if count >= SUSPICIOUS then check_with_probes() end

elseif signal == 'misconfigured' then
  local count, new = count_failure(signal)
  if probe and count > 1 then return declare_broken(new) end
  if new or count > 1 then check_with_probes() end

elseif signal == 'throttled' then
  local count, new = count_failure(signal)
  -- Calls that were under way together count as one warning.
  local warned = math.max(get('held_until', 0), get('checking_until', 0, streak)) > now
  if (confirmed or new) and not warned then set('allowed', math.max(1, allowed / 2)) end
  if confirmed or (probe and new and count > 1) then
    -- Two subjects may both be at fault, so a long wait is believed a step at a time.
    local believed = LONGEST_COOLDOWN * 4 ^ (redis.call('HINCRBY', streak, 'holds', 1) - 1)
    hold(confirmed and asked_wait or math.min(asked_wait, believed))
    set('ramp_from', get('held_until'))
  end
  if new and not confirmed then check_with_probes() end
end
return {get('failing_since') and 1 or 0}
