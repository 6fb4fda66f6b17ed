//! The one place where a path becomes a permitted one.
