vim.filetype.add({
  extension = { nika = "nika" },
  pattern = { [".*%.nika%.ya?ml"] = "nika" },
})
