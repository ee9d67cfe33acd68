-- Sends each request of a file once, until the file or the time runs out, then waits for every
-- answer. Prints how many were sent, how many were not 202, and when it began and ended.
local ffi = require("ffi")
ffi.cdef("typedef struct { long seconds; int micros; } moment; int gettimeofday(moment*, void*);")
local moment = ffi.new("moment[2]")

local function now()
  ffi.C.gettimeofday(moment, nil)
  return tonumber(moment[0].seconds) + moment[0].micros / 1e6
end

local requests, sent, answered, refused = {}, 0, 0, 0
local seconds, began, inspected

function init(args)
  for request in io.open(args[1], "rb"):read("*a"):gmatch("%Z+") do
    requests[#requests + 1] = request
  end
  seconds = tonumber(args[2])
end

local function finished()
  return sent == #requests or now() > began + seconds
end

function request()
  -- wrk asks for one request only to inspect it.
  if not inspected then
    inspected = true
    return requests[1]
  end
  began = began or now()
  if finished() then
    if answered == sent then report() end
    return ""
  end
  sent = sent + 1
  return requests[sent]
end

function response(status)
  answered = answered + 1
  if status ~= 202 then refused = refused + 1 end
  if answered == sent and finished() then report() end
end

function report()
  print(string.format("sent %d %d %.6f %.6f", sent, refused, began, now()))
  os.exit(0)
end
