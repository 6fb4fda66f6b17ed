-- What `:Holdpoint` and the lenses do. Without nvim-dap, a terminal window stands in for it.

local binary = require("holdpoint.binary")
local dap = require("holdpoint.dap")
local gates = require("holdpoint.gates")
local inputs = require("holdpoint.inputs")
local recovery = require("holdpoint.recovery")

local M = {}

---@param file? string
---@return string
local function workflow_of(file)
  vim.cmd("silent! update")
  return vim.fn.fnamemodify(file or vim.api.nvim_buf_get_name(0), ":p")
end

---@param verb "run"|"debug"
---@param workflow string
local function in_terminal(verb, workflow)
  inputs.ask(workflow, {}, function(vars)
    local args = { verb, workflow }
    for _, pair in ipairs(vars) do
      vim.list_extend(args, { "--var", pair })
    end
    binary.terminal(args)
  end)
end

---@param file? string The current buffer's, by default.
function M.run(file)
  in_terminal("run", workflow_of(file))
end

---@param file? string The current buffer's, by default.
function M.debug(file)
  local workflow = workflow_of(file)
  if not dap.start("launch", { workflow = workflow }) then
    in_terminal("debug", workflow)
  end
end

---Goes on with a run, or follows it if another process holds it.
---@param trace? string A journal; the latest, by default.
function M.resume(trace)
  binary.json({ "trace", "show", trace or "latest" }, function(run)
    ---@cast run holdpoint.Journal?
    if run and run.status == "running" then
      M.attach(run.trace)
    elseif run then
      recovery.ask(run.outcome_unknown, function(told)
        if not dap.start("launch", vim.tbl_extend("error", { resume = run.trace }, told)) then
          binary.terminal(vim.list_extend({ "debug", "--resume", run.trace }, recovery.flags(told)))
        end
      end)
    end
  end)
end

---@param trace? string A journal; the latest, by default.
function M.replay(trace)
  trace = trace or "latest"
  if not dap.start("launch", { replay = trace, stopOnEntry = true }) then
    binary.terminal({ "debug", "--replay", trace })
  end
end

---@param trace? string A journal; the latest, by default.
function M.attach(trace)
  trace = trace or "latest"
  if not dap.start("attach", { run = trace }) then
    binary.terminal({ "debug", "--attach", trace })
  end
end

---Picks one of the project's waiting gates, and asks its question.
function M.approvals()
  binary.json({ "gates" }, function(waiting)
    if not waiting then
      return
    end
    gates.pick(waiting, function(gate)
      gates.ask(gate, function(value)
        if not dap.answer(gate, value) then
          binary.terminal({ "answer", "--", gate.digest, tostring(value) })
        end
      end)
    end)
  end)
end

return M
