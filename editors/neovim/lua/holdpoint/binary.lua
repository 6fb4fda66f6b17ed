-- Runs the `holdpoint` binary, in Neovim's working folder.

local M = {}

---@param ... string
---@return string[]
function M.command(...)
  return { vim.g.holdpoint_path or "holdpoint", ... }
end

---@param message string
function M.report(message)
  vim.notify(vim.trim(message), vim.log.levels.ERROR, { title = "Holdpoint" })
end

---Runs a command that only reads. A failure is reported in the binary's own words, and gives nil.
---@param args string[]
---@param on_done fun(value: any)
function M.json(args, on_done)
  local command = vim.list_extend(M.command(unpack(args)), { "--json" })
  if vim.fn.executable(command[1]) == 0 then
    M.report(("cannot run `%s`: see :checkhealth holdpoint"):format(command[1]))
    return on_done(nil)
  end
  vim.system(
    command,
    { text = true },
    vim.schedule_wrap(function(done)
      if done.code ~= 0 then
        M.report(done.stderr)
        return on_done(nil)
      end
      on_done(vim.json.decode(done.stdout, { luanil = { object = true } }))
    end)
  )
end

---Runs a command that may ask questions, or take long, in a terminal window.
---@param args string[]
function M.terminal(args)
  vim.cmd("botright new")
  vim.fn.jobstart(M.command(unpack(args)), { term = true })
end

return M
