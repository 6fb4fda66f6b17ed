//! Debug Adapter Protocol messages and their framing.
