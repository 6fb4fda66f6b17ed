local user = require("user")

vim.cmd.Holdpoint("approvals")
local reply = user.asked("Publish this?")
user.assert_contains(user.text_of("holdpoint://gate"), ">> out/announcements.md")
reply(nil)

vim.cmd.Holdpoint("approvals")
user.asked("Publish this?")("Not now")

vim.cmd.Holdpoint("approvals")
reply = user.asked("Publish this?")
assert(#user.holdpoint("gates") == 1)
reply("Approve")
user.await_success()
