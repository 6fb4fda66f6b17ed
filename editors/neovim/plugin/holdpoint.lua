if vim.g.loaded_holdpoint then
  return
end
vim.g.loaded_holdpoint = true

if vim.fn.has("nvim-0.11.2") == 0 then
  vim.notify("Holdpoint needs Neovim 0.11.2 or later", vim.log.levels.WARN)
  return
end

vim.lsp.enable("holdpoint")

vim.api.nvim_create_user_command("Holdpoint", function(call)
  require("holdpoint.command").run(call.fargs)
end, {
  desc = "Run, debug and answer Nika workflows",
  nargs = "*",
  complete = function(word, line)
    return require("holdpoint.command").complete(word, line)
  end,
})
