//! The graph as a Mermaid flowchart.

use std::fmt::Write;

use super::{Graph, GraphNode};

impl Graph<'_> {
    /// A flowchart in which gates are hexagons, cleanup is rounded, and what does not order the
    /// run is dotted.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart TD\n");
        // The prefix keeps a task called `end` or `class` from being read as a keyword.
        for node in &self.nodes {
            let (open, close) = match node {
                GraphNode {
                    tool: Some("nika:prompt"),
                    ..
                } => ("{{", "}}"),
                GraphNode {
                    kind: "finally", ..
                } => ("([", "])"),
                GraphNode {
                    fan_out: Some(_), ..
                } => ("[[", "]]"),
                _ => ("[", "]"),
            };
            let detail = node.tool.or(node.workflow).or(node.model);
            let detail = detail
                .map(|detail| format!(" {}", escape(detail)))
                .unwrap_or_default();
            writeln!(
                chart,
                "  t_{0}{open}\"{1}<br>{2}{detail}\"{close}",
                node.id,
                escape(node.id),
                node.verb
            )
            .ok();
        }
        for edge in &self.edges {
            let arrow = if matches!(edge.kind, "recovery" | "finally") {
                "-.->"
            } else {
                "-->"
            };
            let label = escape(edge.binding.or(edge.predicate).unwrap_or(edge.kind));
            writeln!(
                chart,
                "  t_{} {arrow}|\"{label}\"| t_{}",
                edge.from, edge.to
            )
            .ok();
        }
        chart
    }
}

/// Spells as an entity whatever Mermaid, Markdown or HTML could take for syntax.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_alphanumeric() || " _-./:".contains(letter) {
            escaped.push(letter);
        } else {
            write!(escaped, "#{};", u32::from(letter)).ok();
        }
    }
    escaped
}
