//! The `check`, `inspect` and `explain` commands, through the binary.
