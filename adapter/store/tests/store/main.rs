//! The store's promises, on the real disk and on one that crashes.

mod changes;
mod claims;
mod journals;
mod listings;
mod requests;
mod sample;
