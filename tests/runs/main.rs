//! What a run does, through the binary.
