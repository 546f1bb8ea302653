-- `nvim -l neovim.lua FILE COMMAND...`: opens, asks, edits, asks again, and prints what it saw.
local file, command = arg[1], vim.list_slice(arg, 2)
vim.cmd.edit(file)
vim.bo.filetype = vim.filetype.match({ filename = file })
local client = vim.lsp.get_client_by_id(vim.lsp.start({ cmd = command, root_dir = vim.uv.cwd() }))

local function errors_on(line)
  local found = {}
  assert(vim.wait(60000, function()
    found = vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
    return #found > 0 and found[1].lnum == line
  end, 10), "no error came for line " .. line)
  return vim.tbl_map(function(each) return { each.lnum, each.col, each.message } end, found)
end

local function ask(method, line, character)
  local params = {
    textDocument = vim.lsp.util.make_text_document_params(),
    position = { line = line, character = character },
  }
  local answer = assert(client:request_sync(method, params, 60000, 0))
  return assert(answer.result, vim.inspect(answer.err))
end

local seen = { before = errors_on(8), hover = ask("textDocument/hover", 0, 16) }
vim.api.nvim_buf_set_lines(0, 0, 0, true, { "// 😀 moves every line" })
seen.after = errors_on(9)
seen.definition = ask("textDocument/definition", 9, 21)
client:stop()
assert(vim.wait(60000, function() return vim.lsp.get_client_by_id(client.id) == nil end, 10))
io.stdout:write(vim.json.encode(seen))
