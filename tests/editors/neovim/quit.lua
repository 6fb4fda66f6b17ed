local user = require("user")

user.edit("announce.nika")
vim.cmd.Holdpoint("debug")
user.asked("Publish this?")(nil)
vim.cmd("quitall!")
