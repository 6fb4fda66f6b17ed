//! Suggests the next name inside `${{ }}`, by the type of what comes before it.

use holdpoint_language::expr::{self, Expr, Function, Root, is_identifier};
use holdpoint_language::types::Type;

use super::{Completer, Kind, Suggestion};
use crate::analysis::cursor::Step;
use crate::analysis::island::{OpenIsland, Receiver};
use crate::analysis::markup::{Markup, brief};
use crate::analysis::{outline, vocabulary};

impl Completer<'_> {
    pub(super) fn expression(&mut self, island: &OpenIsland) {
        if island.is_in_string() {
            return;
        }
        match island.receiver() {
            Receiver::None => self.roots(),
            Receiver::Value(value) => match value.as_reference() {
                Some(it) if it.steps.is_empty() && it.root.is_namespace() => self.names(&it.root),
                _ => self.fields(&value),
            },
            Receiver::Unknown => {}
        }
    }

    fn roots(&mut self) {
        let in_task = self.cursor.in_task();
        let task = in_task.map(|(task, _)| task);
        let within = |key| in_task.is_some_and(|(_, path)| path.first() == Some(&Step::Key(key)));
        let is_declared = |root: &Root| !self.cursor.workflow.names_under(root, task).is_empty();
        let is_readable = |root: &Root| match root {
            Root::Tasks => {
                task.is_none_or(|it| it.is_cleanup() || within("with") || within("on_error"))
            }
            Root::Group => within("with") && is_declared(root),
            Root::With => !within("with") && is_declared(root),
            Root::Item | Root::Index => {
                task.is_some_and(|it| it.for_each.is_some()) && !within("for_each")
            }
            _ => is_declared(root),
        };
        let roots: Vec<_> = Root::KNOWN.into_iter().filter(is_readable).collect();
        for root in roots {
            let kind = if root.is_namespace() {
                Kind::Namespace
            } else {
                Kind::Variable
            };
            self.add(kind, root.as_str())
                .prose(vocabulary::root(&root).unwrap_or_default());
        }
        self.functions(&[Function::Size, Function::Has]);
    }

    fn names(&mut self, root: &Root) {
        let (workflow, task) = (self.cursor.workflow, self.cursor.task());
        if *root == Root::Tasks {
            for producer in self.producers() {
                self.add(Kind::Task, producer.name.as_str())
                    .detail(outline::action(producer));
            }
            return;
        }
        let names = workflow.names_under(root, task);
        for name in self.narrowed(names.iter().copied(), |name| name) {
            let Ok(value) = expr::parse(&format!("{}['{name}']", root.as_str())) else {
                continue;
            };
            let input = workflow.inputs.get(name).filter(|_| *root == Root::Inputs);
            let doc = Markup::default().text(input.and_then(|it| it.description.as_deref()));
            if let Some(suggestion) = self.step(Kind::Variable, name) {
                suggestion
                    .detail(brief(&workflow.type_of(task, &value)))
                    .doc(doc);
            }
        }
    }

    fn fields(&mut self, value: &Expr) {
        let workflow = self.cursor.workflow;
        let record = value.as_reference().filter(|it| it.steps.len() == 1);
        if let Some(producer) = record.and_then(|it| workflow.task(it.name_under(&Root::Tasks)?)) {
            for field in producer.readable_fields() {
                let suggestion = self.add(Kind::Field, field);
                suggestion.detail(brief(&producer.field_type(field)));
                suggestion
                    .prose(vocabulary::record_field(field).unwrap_or("Declared under `extract`."));
            }
            return;
        }
        let ty = workflow.type_of(self.cursor.task(), value);
        for (name, ty) in ty.fields() {
            if let Some(suggestion) = self.step(Kind::Field, name) {
                suggestion.detail(brief(ty));
            }
        }
        if matches!(ty, Type::String(_) | Type::Uri | Type::Path | Type::Enum(_)) {
            self.functions(&[Function::Contains, Function::StartsWith, Function::EndsWith]);
        }
    }

    /// Suggests `name` after a dot, or in brackets if it cannot follow one and needs no escape.
    fn step(&mut self, kind: Kind, name: &str) -> Option<&mut Suggestion> {
        if is_identifier(name) {
            return Some(self.add(kind, name));
        }
        if !name
            .chars()
            .all(|letter| letter.is_alphanumeric() || " _-./@$".contains(letter))
        {
            return None;
        }
        // The quote that the YAML string is in would end it.
        let quote = if self.cursor.written().starts_with('\'') {
            '"'
        } else {
            '\''
        };
        let suggestion = self.add(kind, format!("[{quote}{name}{quote}]"));
        suggestion.bracketed = Some(name.to_owned());
        Some(suggestion)
    }

    fn functions(&mut self, functions: &[Function]) {
        let is_called = self.rest_of_line().starts_with('(');
        for &function in functions {
            let callee = vocabulary::function(function);
            let suggestion = self.add(Kind::Function, callee.name);
            suggestion.snippet = (!is_called).then(|| format!("{}($0)", callee.name));
            suggestion.detail(callee.signature()).doc(callee.doc);
        }
    }
}
