--- The area of a tile.
local function measure(side)
  return side * side
end

prnt(measure(2))
