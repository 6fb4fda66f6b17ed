//! Real editors, through the binary.
