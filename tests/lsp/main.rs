//! The language server, driven through the binary as an editor drives it.

mod clients;
mod completion;
mod diagnostics;
mod editor;
mod fixes;
mod hover;
mod navigation;
mod protocol;
mod rename;
mod runs;
mod structure;
mod typing;
