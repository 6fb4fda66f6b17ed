-- Registers Holdpoint with nvim-dap, if that is installed, and asks at each gate.

local binary = require("holdpoint.binary")
local gates = require("holdpoint.gates")

local M = {}

local CONFIGURATIONS = {
  { type = "holdpoint", request = "launch", name = "Debug this workflow", workflow = "${file}" },
  { type = "holdpoint", request = "launch", name = "Resume the latest run", resume = "latest" },
  { type = "holdpoint", request = "launch", name = "Replay the latest run", replay = "latest" },
  { type = "holdpoint", request = "attach", name = "Attach to the latest run", run = "latest" },
}

---The part of nvim-dap's session that is used here.
---@class holdpoint.Session
---@field config { type: string }
---@field closed? boolean
---@field request fun(self, command: string, arguments?: table, on_result: fun(err: any, body: any))

---The gates at which each session was last stopped.
---@type table<holdpoint.Session, holdpoint.Gate[]>
local waiting = setmetatable({}, { __mode = "k" })

---@param config table
---@param on_config fun(config: table)
local function add_inputs(config, on_config)
  if not config.workflow or config.resume or config.replay then
    return on_config(config)
  end
  local workflow = vim.fn.fnamemodify(config.workflow, ":p")
  require("holdpoint.inputs").ask(workflow, config, function(vars)
    on_config(vim.tbl_extend("force", config, { vars = vars }))
  end)
end

---@param session holdpoint.Session
---@param gate holdpoint.Gate
---@param value boolean|string
local function answer(session, gate, value)
  session:request("holdpoint/answer", { ticket = gate.digest, value = value }, function(err)
    if err then
      return binary.report(tostring(err))
    end
    local message = "%s is answered, and the run is still stopped: :DapContinue"
    vim.notify(message:format(gate.task), vim.log.levels.INFO, { title = "Holdpoint" })
  end)
end

---@param session holdpoint.Session
---@param stop { reason: string }
local function on_stop(session, stop)
  if session.config.type ~= "holdpoint" or stop.reason ~= "approval" then
    return
  end
  session:request("holdpoint/gates", nil, function(_, body)
    waiting[session] = body and body.gates
    if body and #body.gates > 0 then
      gates.pick(body.gates, function(gate)
        gates.ask(gate, function(value)
          answer(session, gate, value)
        end)
      end)
    end
  end)
end

---@param session holdpoint.Session
local function on_leaving(session)
  if waiting[session] then
    waiting[session] = nil
    gates.close()
  end
end

---As Neovim exits, nvim-dap terminates each launch, which would cancel its run, and detaches from
---the rest, which parks it. So a launch passes for an attach during any command that may exit.
---@param dap table
local function park_on_exit(dap)
  for _, session in pairs(dap.sessions()) do
    local config = session.config
    if config.type == "holdpoint" and config.request == "launch" then
      config.request = "attach"
      vim.schedule(function()
        config.request = "launch"
      end)
    end
  end
end

---Leaves alone an adapter or configurations that the user has defined.
---@return table? dap Nil without nvim-dap.
function M.register()
  local is_installed, dap = pcall(require, "dap")
  if not is_installed then
    return nil
  end
  local command = binary.command("dap")
  dap.adapters.holdpoint = dap.adapters.holdpoint
    or {
      type = "executable",
      command = command[1],
      args = { command[2] },
      enrich_config = add_inputs,
    }
  dap.configurations.nika = dap.configurations.nika or vim.deepcopy(CONFIGURATIONS)
  dap.listeners.after.event_stopped.holdpoint = on_stop
  for _, event in ipairs({ "event_continued", "event_terminated", "disconnect" }) do
    dap.listeners.after[event].holdpoint = on_leaving
  end
  vim.api.nvim_create_autocmd("QuitPre", {
    group = vim.api.nvim_create_augroup("holdpoint.dap", {}),
    callback = function()
      park_on_exit(dap)
    end,
  })
  return dap
end

---@param request "launch"|"attach"
---@param subject table
---@return boolean started False without nvim-dap.
function M.start(request, subject)
  local dap = M.register()
  if dap then
    local config =
      { type = "holdpoint", request = request, name = "Holdpoint", cwd = vim.fn.getcwd() }
    -- Otherwise a session of the same name is restarted, which cancels its run.
    dap.run(vim.tbl_extend("error", config, subject), { new = true })
  end
  return dap ~= nil
end

---Answers this ticket and no other, in the session that is stopped at it. The run stays stopped.
---@param gate holdpoint.Gate
---@param value boolean|string
---@return boolean sent False if no session is.
function M.answer(gate, value)
  for session, its_gates in pairs(waiting) do
    for _, its_gate in ipairs(its_gates) do
      if its_gate.digest == gate.digest and not session.closed then
        answer(session, gate, value)
        return true
      end
    end
  end
  return false
end

return M
