---@meta _
-- What the binary says, as far as the plugin reads it.

---@class holdpoint.Gate
---@field digest string
---@field task string
---@field message string
---@field mode "confirm"|"input"|"choice"
---@field choices? string[]
---@field releases { task: string, summary: string, call?: table }[]
---@field trace string
---@field job? string

---@class holdpoint.Journal
---@field trace string
---@field workflow string
---@field status "running"|"paused"|"interrupted"|"success"|"failure"|"cancelled"
---@field started_at string
---@field superseded_by? string
---@field parent_trace? string

---@class holdpoint.Input
---@field name string
---@field type string
---@field required boolean
---@field description? string

---@class holdpoint.Lens
---@field uri string
---@field trace? string
