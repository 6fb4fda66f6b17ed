//! The commands that the manual shows, through the binary.
