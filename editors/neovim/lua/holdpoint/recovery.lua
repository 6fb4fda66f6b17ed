-- Asks what became of each side effect whose outcome is unknown. Only a person can find that out.

local M = {}

---@param text string
---@return any
local function json_or_text(text)
  local is_json, value = pcall(vim.json.decode, text)
  if is_json then
    return value
  end
  return text
end

---@param steps string[]
---@param told holdpoint.Recovery
---@param on_done fun(told: holdpoint.Recovery)
local function ask_each(steps, told, on_done)
  local step = table.remove(steps, 1)
  if not step then
    return on_done(told)
  end
  -- Pickers start on the first item, so a stray Enter must find no answer there.
  vim.ui.select({ "Not now", "No: run it again", "Yes: give its output" }, {
    prompt = ("%s started and never settled. Did it happen?"):format(step),
    kind = "holdpoint.recovery",
  }, function(_, index)
    if index == 2 then
      table.insert(told.from, step)
      ask_each(steps, told, on_done)
    elseif index == 3 then
      vim.ui.input({ prompt = ("The output of %s: "):format(step) }, function(text)
        if text then
          told.assume[step] = json_or_text(text)
          ask_each(steps, told, on_done)
        end
      end)
    end
  end)
end

---`on_done` is not called if a question is dismissed.
---@param steps string[]
---@param on_done fun(told: holdpoint.Recovery)
function M.ask(steps, on_done)
  ask_each(vim.deepcopy(steps), { from = {}, assume = vim.empty_dict() }, on_done)
end

---@param told holdpoint.Recovery
---@return string[] flags The same, for the command line.
function M.flags(told)
  local flags = {}
  for _, step in ipairs(told.from) do
    table.insert(flags, "--from=" .. step)
  end
  for step, output in vim.spairs(told.assume) do
    table.insert(flags, ("--assume=%s=%s"):format(step, vim.json.encode(output)))
  end
  return flags
end

return M
