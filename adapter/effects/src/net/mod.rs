//! The HTTP client that reaches only permitted hosts.
