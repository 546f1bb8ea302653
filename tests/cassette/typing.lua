-- `nvim --clean -n -l typing.lua`, in an empty folder: a test of Neovim with pyright from PATH.
-- It types key by key, at a speed that varies, and then jumps into the standard library.
local function await(what, condition)
  assert(vim.wait(60000, condition, 10), "timed out waiting for " .. what)
end

local function errors()
  local found = vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
  return table.concat(vim.tbl_map(function(each) return each.message end, found), "\n")
end

vim.fn.writefile({ "import json", "", "text: int = missing", "" }, "main.py")
vim.cmd.edit("main.py")
vim.bo.filetype = "python"
local config = { cmd = { "pyright-langserver", "--stdio" }, root_dir = vim.uv.cwd() }
local client = vim.lsp.get_client_by_id(vim.lsp.start(config))
await("the first error", function() return errors():find('"missing" is not defined') end)

math.randomseed(vim.uv.hrtime())
vim.cmd("normal! G")
for key in ("size: int = json.dumps(1)"):gmatch(".") do
  vim.api.nvim_feedkeys("A" .. key .. vim.keycode("<Esc>"), "nx", false)
  vim.wait(math.random(0, 20))
end
await("the typed error", function() return errors():find('"str" is not assignable') end)

vim.api.nvim_win_set_cursor(0, { 4, 18 })
local places
vim.lsp.buf.definition({ on_list = function(list) places = list.items end })
await("the definition", function() return places end)
local source = vim.iter(places):find(function(place) return place.filename:match("%.py$") end)
vim.lsp.util.show_document(source.user_data, client.offset_encoding, { focus = true })
assert(vim.api.nvim_get_current_line():find("^def dumps"), vim.api.nvim_buf_get_name(0))

vim.lsp.buf_attach_client(0, client.id)
local position = vim.lsp.util.make_position_params(0, client.offset_encoding)
local hover = assert(client:request_sync("textDocument/hover", position, 60000, 0))
assert(hover.result.contents.value:find("JSON formatted"), vim.inspect(hover))

client:stop()
await("the exit", function() return vim.lsp.get_client_by_id(client.id) == nil end)
