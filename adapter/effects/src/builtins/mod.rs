//! The `nika:` tools that need no engine state.
