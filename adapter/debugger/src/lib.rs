//! The Holdpoint debug session, over DAP and in a terminal.
