-- Parses and completes `:Holdpoint`.

local M = {}

local NAMES = { "approvals", "attach", "debug", "replay", "resume", "run" }

---@param words string[]
function M.run(words)
  local name = words[1] or "approvals"
  if not vim.list_contains(NAMES, name) or #words > 2 then
    local usage = "usage: :Holdpoint [%s] [FILE]"
    return require("holdpoint.binary").report(usage:format(table.concat(NAMES, "|")))
  end
  require("holdpoint")[name](words[2])
end

---@param word string
---@param line string
---@return string[]
function M.complete(word, line)
  if line:match("^%s*%S+%s+%S+%s") then
    return vim.fn.getcompletion(word, "file")
  end
  return vim.tbl_filter(function(name)
    return vim.startswith(name, word)
  end, NAMES)
end

return M
