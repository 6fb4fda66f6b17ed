//! Hosts Nika runs: the one door to a run.
