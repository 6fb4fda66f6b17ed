//! A language server for Nika workflows.
