---@param action fun(lens: holdpoint.Lens)
---@return fun(command: lsp.Command)
local function on_lens(action)
  return function(command)
    action(command.arguments[1] --[[@as holdpoint.Lens]])
  end
end

---@type vim.lsp.Config
return {
  cmd = require("holdpoint.binary").command("lsp"),
  filetypes = { "nika" },
  -- Runs keep their journals in the folder that they start in.
  root_dir = function(_, on_dir)
    on_dir(vim.fn.getcwd())
  end,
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
