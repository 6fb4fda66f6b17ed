local dap = require("dap")
local user = require("user")

local function continue_once_answered()
  user.await_no_gate()
  user.await("the stop", function()
    return dap.session().stopped_thread_id
  end)
  vim.cmd.DapContinue()
end

user.edit("survey.nika")
vim.cmd.Holdpoint("debug")
user.asked("count (integer)")("12")
user.asked("Which colour for 12")("blue")
continue_once_answered()
user.asked("What should they say?")("Ça va")
continue_once_answered()
user.await_success()
