//! What earlier releases stored, through the binary.
