//! Suggests values: tools, models, types, codes and the words of a closed set.

use std::fmt::Write;

use holdpoint_language::catalogue::{self, Builtin, Context, Place, Shape};
use holdpoint_language::types::Type;

use super::{Completer, Kind};
use crate::analysis::callee::{BOOLEANS, Callee};
use crate::analysis::cursor::{Role, Step};
use crate::analysis::expectation::Expectation;
use crate::analysis::vocabulary;

impl Completer<'_> {
    pub(super) fn values(&mut self, expectation: &Expectation) {
        match expectation {
            Expectation::Shape(Shape::Enum(words)) => self.words(words),
            Expectation::Shape(Shape::Bool) => self.words(&BOOLEANS),
            Expectation::Argument(parameter) => self.words(&parameter.words),
            Expectation::Shape(Shape::Model) => self.models(),
            Expectation::Shape(Shape::Tool) => self.invoked_tools(),
            Expectation::ToolPattern => {
                for builtin in catalogue::builtins() {
                    self.tool(builtin, None);
                }
            }
            Expectation::Shape(Shape::Type) if self.cursor.role == Role::Value => {
                for (name, _) in Type::PRIMITIVES {
                    // A bare `null` is YAML's own, and not the name of a type.
                    let is_bare = name == "null" && self.cursor.start == self.found.span.start;
                    self.add(Kind::Type, name).text = is_bare.then(|| format!("\"{name}\""));
                }
            }
            Expectation::Predicate => {
                for (name, doc) in Context::PREDICATES {
                    self.add(Kind::Word, name).prose(doc);
                }
            }
            Expectation::Code => {
                for code in catalogue::CODES {
                    let suggestion = self.add(Kind::Word, code.code);
                    suggestion.detail(code.summary).doc(vocabulary::code(code));
                }
            }
            _ if matches!(self.cursor.in_task(), Some((_, [Step::Key("group")]))) => {
                for group in self.cursor.workflow.groups.keys() {
                    self.add(Kind::Word, group);
                }
            }
            _ => {}
        }
    }

    fn words(&mut self, words: &[&str]) {
        for word in words {
            self.add(Kind::Word, *word);
        }
    }

    fn models(&mut self) {
        for provider in catalogue::PROVIDERS {
            for name in provider
                .models
                .iter()
                .chain(provider.models.is_empty().then_some(&""))
            {
                let suggestion = self.add(Kind::Word, format!("{}/{name}", provider.id));
                suggestion.doc(vocabulary::provider(provider));
            }
        }
    }

    fn invoked_tools(&mut self) {
        let workflow = self.cursor.workflow;
        let body = self
            .cursor
            .task()
            .and_then(|task| workflow.document.node(task.node));
        let args = body.and_then(|body| body.get("invoke")?.entry("args"));
        let adds_args = args.is_none() && self.has_room();
        for builtin in catalogue::builtins().filter(|it| it.place != Place::Loop) {
            self.tool(builtin, with_arguments(builtin).filter(|_| adds_args));
        }
        let granted = workflow
            .permits
            .iter()
            .flat_map(|permits| permits.tools.granted());
        for tool in granted.filter(|tool| tool.starts_with("mcp:") && !tool.contains('*')) {
            self.add(Kind::Tool, tool);
        }
    }

    fn tool(&mut self, builtin: &'static Builtin, snippet: Option<String>) {
        let callee = Callee::builtin(builtin);
        let suggestion = self.add(Kind::Tool, builtin.name);
        suggestion
            .detail(callee.signature())
            .doc(callee.doc)
            .snippet = snippet;
    }
}

/// A builtin's name, and a line for each argument that it requires.
fn with_arguments(builtin: &Builtin) -> Option<String> {
    let mut lines = String::new();
    for (stop, arg) in (1..).zip(builtin.args.iter().filter(|arg| arg.required)) {
        write!(lines, "\n  {}: ${stop}", arg.name).ok()?;
    }
    (!lines.is_empty()).then(|| format!("{}\nargs:{lines}", builtin.name))
}
