//! The debug adapter, through the binary.
