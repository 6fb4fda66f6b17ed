//! The specification's static fixtures, through the binary.
