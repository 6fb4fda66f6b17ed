//! Drives the built holdpoint binary in a scratch project.
