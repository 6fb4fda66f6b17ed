//! Confines a command to its permits.

/// What confines commands on this machine: `landlock`, or `noop` when nothing does.
pub fn sandbox_backend() -> &'static str {
    "noop"
}
