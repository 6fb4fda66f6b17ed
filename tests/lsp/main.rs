//! The language server, through the binary.
