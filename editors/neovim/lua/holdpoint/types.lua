---@meta _
-- What the binary says, as far as the plugin reads it.

---@class holdpoint.Gate
---@field digest string
---@field task string
---@field message string
---@field mode "confirm"|"input"|"choice"
---@field choices? string[]
---@field releases { task: string, summary: string, call?: table }[]

---@class holdpoint.Journal
---@field trace string
---@field status "running"|"paused"|"interrupted"|"success"|"failure"|"cancelled"
---@field outcome_unknown string[]

---@class holdpoint.Recovery
---@field from string[]
---@field assume table<string, any>

---@class holdpoint.Input
---@field name string
---@field type string
---@field required boolean

---@class holdpoint.Lens
---@field uri string
---@field trace? string
