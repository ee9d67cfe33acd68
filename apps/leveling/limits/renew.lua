-- Extend the permits of calls under way, or restore them if Redis has forgotten them.
local holders, lease = KEYS[2], tonumber(ARGV[1])
local time = redis.call('TIME')
for index = 2, #ARGV do
  redis.call('ZADD', holders, time[1] + time[2] / 1e6 + lease, ARGV[index])
end
