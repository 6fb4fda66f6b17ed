local user = require("user")

for _, name in ipairs({ "a.nika", "a.nika.yaml", "a.nika.yml" }) do
  assert(vim.filetype.match({ filename = name }) == "nika", name)
end
assert(vim.filetype.match({ filename = "a.yaml" }) == "yaml")

user.edit("broken.nika")
user.await("a diagnostic", function()
  return vim.diagnostic.get(0)[1]
end)
local diagnostic = vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })[1]
user.assert_contains(diagnostic.message, "nowhere")

user.edit("announce.nika")
for _, expression in ipairs({ "inputs.version", "tasks.draft" }) do
  local line, column = unpack(vim.fn.searchpos(expression))
  local group = vim.fn.synIDattr(vim.fn.synID(line, column, 1), "name")
  assert(group == "nikaExpression", ("%s is %s"):format(expression, group))
end

assert(vim.deep_equal(vim.fn.getcompletion("Holdpoint re", "cmdline"), { "replay", "resume" }))

vim.cmd.checkhealth("holdpoint")
user.await("the health report", function()
  return user.text_of("health://"):find("nvim-dap is not installed", 1, true)
end)
user.assert_contains(user.text_of("health://"), "OK holdpoint ")
