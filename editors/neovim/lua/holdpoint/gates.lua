-- Shows a gate and asks its question through `vim.ui`. Dismissing a prompt answers nothing.

local M = {}

local MOST_ROWS = 14
---How a command's output is read back. They do not change what it does.
local UNSHOWN = { "exec.capture", "exec.decode" }

---One line, so that no value can pass for another row or choice.
---@param text string
---@return string
local function one_line(text)
  return vim.fn.strtrans((text:gsub("\r?\n", "\\n")))
end

---@param lines string[]
---@param name string
---@param value any
local function add_arguments(lines, name, value)
  if vim.list_contains(UNSHOWN, name) then
    return
  elseif type(value) ~= "table" or vim.islist(value) then
    local text = type(value) == "string" and value or vim.json.encode(value)
    return table.insert(lines, ("  %s = %s"):format(one_line(name), one_line(text)))
  end
  for key, field in vim.spairs(value) do
    add_arguments(lines, name == "" and key or name .. "." .. key, field)
  end
end

---@param gate holdpoint.Gate
---@return string[]
local function describe(gate)
  local lines = { ("%s · ticket %s"):format(gate.task, gate.digest:sub(1, 12)) }
  for line in vim.gsplit(gate.message, "\r?\n", { trimempty = true }) do
    table.insert(lines, "│ " .. line)
  end
  for _, action in ipairs(gate.releases) do
    table.insert(lines, "releases " .. action.task)
    add_arguments(
      lines,
      "",
      type(action.call) == "table" and action.call or { call = action.summary }
    )
  end
  return lines
end

---@type integer?
local shown

function M.close()
  if shown and vim.api.nvim_buf_is_valid(shown) then
    vim.api.nvim_buf_delete(shown, { force = true })
  end
  shown = nil
end

---A window rather than a prompt, since pickers show one line, and a long call must scroll.
---@param gate holdpoint.Gate
---@param ask_again fun()
local function show(gate, ask_again)
  M.close()
  local lines = describe(gate)
  shown = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(shown, "holdpoint://gate")
  vim.api.nvim_buf_set_lines(shown, 0, -1, true, lines)
  vim.bo[shown].modifiable = false
  vim.bo[shown].modeline = false
  vim.bo[shown].bufhidden = "wipe"
  vim.keymap.set("n", "<CR>", ask_again, { buffer = shown, desc = "Answer this gate" })
  vim.keymap.set("n", "q", M.close, { buffer = shown, desc = "Close, answering nothing" })
  local window =
    vim.api.nvim_open_win(shown, false, { split = "above", win = -1, style = "minimal" })
  vim.wo[window].wrap = true
  vim.api.nvim_win_set_height(
    window,
    math.min(vim.api.nvim_win_text_height(window, {}).all, MOST_ROWS)
  )
  vim.cmd.redraw()
end

---@param gate holdpoint.Gate
---@param on_answer fun(value: boolean|string)
local function prompt(gate, on_answer)
  local question = one_line(vim.trim(gate.message))
  if gate.mode == "input" then
    return vim.ui.input({ prompt = question .. " " }, function(text)
      if text then
        on_answer(text)
      end
    end)
  end

  -- Pickers start on the first item, so a stray Enter must find no answer there.
  ---@type { label: string, value?: boolean|string }[]
  local items = { { label = "Not now" } }
  if gate.mode == "confirm" then
    vim.list_extend(
      items,
      { { label = "Approve", value = true }, { label = "Deny", value = false } }
    )
  end
  for _, choice in ipairs(gate.choices or {}) do
    table.insert(items, { label = one_line(choice), value = choice })
  end
  vim.ui.select(items, {
    prompt = question,
    kind = "holdpoint.answer",
    format_item = function(item)
      return item.label
    end,
  }, function(item)
    if item and item.value ~= nil then
      on_answer(item.value)
    end
  end)
end

---@param gate holdpoint.Gate
---@param on_answer fun(value: boolean|string)
function M.ask(gate, on_answer)
  local function ask()
    prompt(gate, function(value)
      M.close()
      on_answer(value)
    end)
  end
  show(gate, ask)
  ask()
end

---With one gate there is nothing to pick.
---@param waiting holdpoint.Gate[]
---@param on_pick fun(gate: holdpoint.Gate)
function M.pick(waiting, on_pick)
  if #waiting == 0 then
    return vim.notify(
      "No run is waiting for an answer",
      vim.log.levels.INFO,
      { title = "Holdpoint" }
    )
  elseif #waiting == 1 then
    return on_pick(waiting[1])
  end
  vim.ui.select(waiting, {
    prompt = "Waiting gates",
    kind = "holdpoint.gate",
    format_item = function(gate)
      return ("%s: %s"):format(gate.task, one_line(vim.trim(gate.message)))
    end,
  }, function(gate)
    if gate then
      on_pick(gate)
    end
  end)
end

return M
