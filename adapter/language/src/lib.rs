//! Parses and checks Nika workflows.
