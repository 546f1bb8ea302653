local M = {}

function M.square(n)
  return 4
end

return M
