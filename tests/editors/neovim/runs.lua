local user = require("user")

---@param text string
local function await_shown(text)
  user.await(text, function()
    -- Hints and lenses are placed as the window is drawn.
    vim.cmd("redraw!")
    local marks = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })
    return vim.inspect(marks):find(text, 1, true)
  end)
end

user.edit("announce.nika")
vim.fn.search("^  approve:")
await_shown("waiting for approval")
await_shown("Resume at this gate")
