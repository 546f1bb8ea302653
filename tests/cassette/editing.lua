-- `nvim -l editing.lua FILE NAME LINE COMMAND...`: an editing session that uses much of the protocol.
-- It asks about each NAME in the file, then types LINE above the last line, key by key, and saves.
local file, name, typed, command = arg[1], arg[2], arg[3], vim.list_slice(arg, 4)
vim.cmd.edit(file)
vim.bo.filetype = vim.filetype.match({ filename = file })
local config = { cmd = command, root_dir = vim.uv.cwd(), exit_timeout = 10000 }
config.flags = { debounce_text_changes = 0 }
local client = vim.lsp.get_client_by_id(vim.lsp.start(config))
local buffer, document = vim.api.nvim_get_current_buf(), vim.lsp.util.make_text_document_params()

local function ask(method, params)
  if client:supports_method(method, buffer) then
    return assert(client:request_sync(method, params, 60000, buffer)).result
  end
end

local function about(method, params)
  return ask("textDocument/" .. method, vim.tbl_extend("keep", { textDocument = document }, params))
end

local function at(line, character)
  return { position = { line = line, character = character } }
end

assert(vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end, 10), "no diagnostics came")
vim.wait(1500)
for number, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
  for column in line:gmatch("()" .. name) do
    local place = at(number - 1, column - 1)
    for _, method in ipairs({ "hover", "definition", "documentHighlight", "signatureHelp" }) do
      about(method, place)
    end
    about("references", { position = place.position, context = { includeDeclaration = true } })
    about("rename", { position = place.position, newName = "renamed" })
    for _, item in ipairs(about("prepareCallHierarchy", place) or {}) do
      ask("callHierarchy/incomingCalls", { item = item })
    end
  end
end
about("documentSymbol", {})
about("foldingRange", {})
about("formatting", { options = { tabSize = 4, insertSpaces = true } })
ask("workspace/symbol", { query = name })

local row, pending = vim.api.nvim_buf_line_count(0) - 1, nil
vim.api.nvim_buf_set_lines(0, row, row, true, { "" })
for column = 0, #typed - 1 do
  local key = typed:sub(column + 1, column + 1)
  vim.api.nvim_buf_set_text(0, row, column, row, column, { key })
  local place = vim.tbl_extend("keep", { textDocument = document }, at(row, column + 1))
  if pending and client.requests[pending] then client:cancel_request(pending) end
  if key == "." then
    local list = about("completion", place) or {}
    local first = (list.items or list)[1]
    if first then ask("completionItem/resolve", first) end
  else
    _, pending = client:request("textDocument/hover", place, function() end, buffer)
    vim.wait(60)
  end
end
vim.cmd("silent write")
vim.wait(2000)

-- The typed line calls the standard library.
local found = about("definition", at(row, typed:find("%."))) or {}
local target = found[1] or found
for _, each in ipairs(vim.diagnostic.get(0)) do
  local diagnostic = each.user_data.lsp
  local context = { diagnostics = { diagnostic } }
  for _, action in ipairs(about("codeAction", { range = diagnostic.range, context = context }) or {}) do
    if action.data and action.kind == "quickfix" then ask("codeAction/resolve", action) end
  end
end
if target.uri or target.targetUri then
  local library = vim.uri_to_bufnr(target.uri or target.targetUri)
  vim.fn.bufload(library)
  vim.bo[library].filetype = vim.bo.filetype
  vim.lsp.buf_attach_client(library, client.id)
  local start = (target.targetSelectionRange or target.range).start
  ask("textDocument/hover", { textDocument = { uri = vim.uri_from_bufnr(library) }, position = start })
end
client:stop()
assert(vim.wait(60000, function() return vim.lsp.get_client_by_id(client.id) == nil end, 10))
