//! A client for the Holdpoint resident.
