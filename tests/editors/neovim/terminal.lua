local user = require("user")

user.edit("announce.nika")
local server = vim.lsp.get_clients({ bufnr = 0 })[1]
local params = { textDocument = vim.lsp.util.make_text_document_params() }
local lenses = assert(server:request_sync("textDocument/codeLens", params, 90000)).result
local debug = vim.iter(lenses):find(function(lens)
  return lens.command.title == "Debug"
end)
server:exec_cmd(debug.command)

---@param seen string
---@param reply string
local function type_after(seen, reply)
  user.await(seen, function()
    return vim.bo.buftype == "terminal" and user.text_of("%"):find(seen, 1, true)
  end)
  vim.fn.chansend(vim.bo.channel, reply .. "\r")
end

type_after("draft", "continue")
type_after("Publish this?", "approve")
type_after("approved by", "continue")
user.await_success()
