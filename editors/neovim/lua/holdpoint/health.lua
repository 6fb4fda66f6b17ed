-- `:checkhealth holdpoint`

local binary = require("holdpoint.binary")

local M = {}

function M.check()
  vim.health.start("Holdpoint")

  local command = binary.command("--version")
  if vim.fn.executable(command[1]) == 1 then
    local version = vim.system(command, { text = true }):wait().stdout or ""
    vim.health.ok(("%s at %s"):format(vim.trim(version), vim.fn.exepath(command[1])))
  else
    vim.health.error(
      ("cannot run `%s`"):format(command[1]),
      "Put it on PATH, or set g:holdpoint_path."
    )
  end

  if vim.lsp.is_enabled("holdpoint") then
    vim.health.ok("the language server is enabled")
  else
    vim.health.warn("the language server is not enabled", 'Call vim.lsp.enable("holdpoint").')
  end

  if require("holdpoint.dap").register() then
    vim.health.ok("nvim-dap has the adapter")
  else
    vim.health.info("nvim-dap is not installed, so debugging uses a terminal window")
  end
end

return M
