//! What the language offers, as static data: keys, builtins, providers, error codes and lint rules.
