-- Asks for a workflow's required inputs, as text. The binary reads each by its declared type.

local M = {}

---@param missing holdpoint.Input[]
---@param vars string[]
---@param on_done fun(vars: string[])
local function ask_each(missing, vars, on_done)
  local input = table.remove(missing, 1)
  if not input then
    return on_done(vars)
  end
  vim.ui.input({ prompt = ("%s (%s): "):format(input.name, input.type) }, function(text)
    if text then
      table.insert(vars, input.name .. "=" .. text)
      ask_each(missing, vars, on_done)
    end
  end)
end

---`on_done` gets `NAME=VALUE` pairs. It is not called if a question is dismissed.
---@param workflow string
---@param given { inputs?: table<string, any>, vars?: string[] }
---@param on_done fun(vars: string[])
function M.ask(workflow, given, on_done)
  local vars = vim.deepcopy(given.vars or {})
  local server = vim.lsp.get_clients({ name = "holdpoint" })[1]
  if not server then
    -- The launch itself then names any input that is missing.
    return on_done(vars)
  end

  local known = vim.deepcopy(given.inputs or {})
  for _, pair in ipairs(vars) do
    known[pair:match("^[^=]*")] = true
  end
  ---@diagnostic disable-next-line: param-type-mismatch -- Only standard methods are listed.
  server:request("holdpoint/inputs", { uri = vim.uri_from_fname(workflow) }, function(_, declared)
    local missing = vim.tbl_filter(function(input)
      return input.required and known[input.name] == nil
    end, declared or {})
    ask_each(missing, vars, on_done)
  end)
end

return M
