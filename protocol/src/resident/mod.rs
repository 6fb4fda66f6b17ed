//! The resident's API types, its stamp, and the facts that `doctor` reports.
