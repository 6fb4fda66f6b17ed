//! Views of a checked workflow for other programs: the graph and the verdict.
