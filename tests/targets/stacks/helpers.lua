-- Keeps LuaJIT's interpreter in the helpers that it has for % and floor.
io.write("ready\n")
io.flush()
local total = 0
for i = 1, math.huge do
    total = total % 97 + math.floor(i / 5)
end
