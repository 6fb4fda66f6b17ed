//! jq programs, run within stated limits.
