//! Views of a checked workflow for other programs: its graph and the checker's verdict.
//!
//! They hold what the file says, never a value of a run, and the same file gives the same bytes.

mod graph;
mod mermaid;
mod verdict;

pub use self::graph::{FanOut, Graph, GraphEdge, GraphNode, graph};
pub use self::verdict::{Verdict, verdict};

#[cfg(test)]
mod tests;
