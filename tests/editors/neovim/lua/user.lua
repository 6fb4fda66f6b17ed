-- Plays the person at the keyboard: holds each `vim.ui` prompt until a scenario replies.

local M = {}

local PATIENCE_MS = 90000

---@type { prompt: string, labels?: string[], items?: any[], reply: function }[]
local prompts = {}

---@diagnostic disable-next-line: duplicate-set-field
vim.ui.select = function(items, options, reply)
  local labels = vim.tbl_map(options.format_item or tostring, items)
  table.insert(prompts, { prompt = options.prompt, labels = labels, items = items, reply = reply })
end

---@diagnostic disable-next-line: duplicate-set-field
vim.ui.input = function(options, reply)
  table.insert(prompts, { prompt = options.prompt, reply = reply })
end

---@param what string
---@param holds fun(): any
function M.await(what, holds)
  assert(
    vim.wait(PATIENCE_MS, function()
      return holds() and true or false
    end, 10),
    "never saw " .. what
  )
end

---@param text string
---@param part string
function M.assert_contains(text, part)
  assert(text:find(part, 1, true), ("no %q in %q"):format(part, text))
end

---@param buffer integer|string
---@return string
function M.text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(vim.fn.bufnr(buffer), 0, -1, true), "\n")
end

---Waits for a prompt that says `question`.
---@param question string
---@return fun(reply?: string) reply Takes a text or an item's label; nil dismisses.
function M.asked(question)
  M.await(question, function()
    return prompts[1]
  end)
  local asked = table.remove(prompts, 1)
  M.assert_contains(asked.prompt, question)
  return function(reply)
    if reply and asked.labels then
      local index = vim.fn.index(asked.labels, reply) + 1
      asked.reply(assert(asked.items[index], "no item " .. reply), index)
    else
      asked.reply(reply)
    end
  end
end

---Opens a workflow, and waits for its language server.
---@param file string
function M.edit(file)
  vim.cmd.edit(file)
  M.await("the language server", function()
    return vim.lsp.get_clients({ bufnr = 0, name = "holdpoint" })[1]
  end)
end

---@param ... string
---@return table
function M.holdpoint(...)
  local done = vim.system(vim.list_extend({ "holdpoint", ... }, { "--json" })):wait()
  return vim.json.decode(done.stdout)
end

function M.await_no_gate()
  M.await("the gate answered", function()
    return #M.holdpoint("gates") == 0
  end)
end

function M.await_success()
  M.await("the run succeed", function()
    return M.holdpoint("trace", "show").status == "success"
  end)
end

return M
