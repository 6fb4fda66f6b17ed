---@param action fun(lens: holdpoint.Lens)
---@return fun(command: lsp.Command)
local function on_lens(action)
  return function(command)
    action(command.arguments[1] --[[@as holdpoint.Lens]])
  end
end

---Runs are shown as hints and lenses, and Neovim shows neither unless it is told to.
---@param buffer integer
local function show_runs(_, buffer)
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  if vim.lsp.codelens.enable then
    return vim.lsp.codelens.enable(true, { bufnr = buffer })
  end
  -- Neovim 0.11 asks for lenses once each time that it is told to.
  local function refresh()
    ---@diagnostic disable-next-line: deprecated
    vim.lsp.codelens.refresh({ bufnr = buffer })
  end
  vim.api.nvim_create_autocmd({ "BufEnter", "CursorHold", "InsertLeave" }, {
    group = vim.api.nvim_create_augroup("holdpoint.lenses." .. buffer, {}),
    buffer = buffer,
    callback = refresh,
  })
  refresh()
end

---@type vim.lsp.Config
return {
  cmd = require("holdpoint.binary").command("lsp"),
  filetypes = { "nika" },
  -- Runs keep their journals in the folder that they start in.
  root_dir = function(_, on_dir)
    on_dir(vim.fn.getcwd())
  end,
  on_attach = show_runs,
  commands = {
    ["holdpoint.run"] = on_lens(function(lens)
      require("holdpoint").run(vim.uri_to_fname(lens.uri))
    end),
    ["holdpoint.debug"] = on_lens(function(lens)
      require("holdpoint").debug(vim.uri_to_fname(lens.uri))
    end),
    ["holdpoint.resume"] = on_lens(function(lens)
      require("holdpoint").resume(lens.trace)
    end),
  },
}
