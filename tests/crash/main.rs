//! Recovery after a crash, through the binary.
