//! The authority that a workflow declares, and the pure judgements made against it.
