local user = require("user")

vim.cmd.Holdpoint("resume")
user.asked("send started and never settled")("Yes: give its output")
user.asked("The output of send")("by hand")
user.await_success()
assert(user.holdpoint("trace", "show").outputs.said == "by hand")
