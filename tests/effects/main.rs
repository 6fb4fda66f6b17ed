//! Commands, builtins, models and tools, through the binary.
