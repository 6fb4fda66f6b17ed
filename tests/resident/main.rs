//! The resident, through the binary.
