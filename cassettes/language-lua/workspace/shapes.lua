local maths = require("maths")

--- The area of a tile.
local function measure(side)
  return maths.square(side)
end

print(measure(2))
