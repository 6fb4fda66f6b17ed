local dap = require("dap")
local user = require("user")

---@param task string
local function await_stop_at(task)
  user.await("a stop at " .. task, function()
    local session = dap.session()
    local frame = session and session.stopped_thread_id and session.current_frame
    return frame and vim.fn.getbufoneline("announce.nika", frame.line) == ("  %s:"):format(task)
  end)
end

user.edit("announce.nika")
vim.fn.search("^  draft:")
vim.cmd.DapToggleBreakpoint()
vim.cmd.DapContinue()
user.asked("Configuration")("Debug this workflow")
await_stop_at("draft")
vim.cmd.DapStepOver()
await_stop_at("approve")
vim.cmd.DapContinue()
user.asked("Publish this?")(nil)

-- Continuing does not answer: the gate asks again.
await_stop_at("approve")
vim.cmd.DapContinue()
user.asked("Publish this?")("Approve")
user.await_no_gate()
await_stop_at("approve")
assert(vim.fn.filereadable("out/announcements.md") == 0)

vim.cmd.DapContinue()
user.await_success()
