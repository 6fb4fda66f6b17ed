//! Suggests the keys of a map.

use holdpoint_language::catalogue::{Context, Key, Shape, VERBS};
use holdpoint_language::types::Type;

use super::{Completer, Kind, Suggestion};
use crate::analysis::callee::Callee;
use crate::analysis::cursor::{Role, Step};
use crate::analysis::expectation::Expectation;
use crate::analysis::outline;

const WORKFLOW: &str = r"nika: ${1:name}

model: ${2:mock/echo}

permits: {}

tasks:
  ${3:draft}:
    infer:
      prompt: ${4:Say hello.}
      max_tokens: 200

outputs:
  result: \${{ tasks.$3.output }}";

/// Whole tasks: the label of each, what it is, and its snippet.
const TASKS: [[&str; 3]; 5] = [
    [
        "infer task",
        "A task that calls a model.",
        "${1:draft}:
  infer:
    prompt: ${2:Say hello.}
    max_tokens: ${3:200}",
    ],
    [
        "exec task",
        "A task that runs a program.",
        "${1:status}:
  exec:
    command: [${2:git, status}]",
    ],
    [
        "invoke task",
        "A task that calls a tool.",
        "${1:load}:
  invoke:
    tool: ${2:nika:read}
    args:
      ${3:path}: ${4:notes.md}",
    ],
    [
        "agent task",
        "A task in which a model calls tools until it is done.",
        "${1:research}:
  agent:
    prompt: ${2:Find out.}
    tools: [${3:nika:done}]
    max_turns: ${4:10}",
    ],
    [
        "approval gate",
        "A question, and an action that runs only on a yes.",
        r"${1:approve}:
  invoke:
    tool: nika:prompt
    args:
      message: ${2:Go ahead?}

${3:act}:
  with:
    approved: \${{ tasks.$1.output }}
  when: \${{ with.approved == true }}
  exec:
    command: [${4:echo, done}]",
    ],
];

impl Completer<'_> {
    pub(super) fn keys(&mut self, expectation: &Expectation) {
        match expectation {
            Expectation::Shape(Shape::Block(block)) => self.block_keys(*block),
            Expectation::Shape(Shape::Map(Context::Task)) if self.has_room() => self.new_tasks(),
            Expectation::Shape(Shape::Args) => self.arguments(),
            Expectation::Shape(Shape::After) => self.awaited_tasks(),
            Expectation::Shape(Shape::Template | Shape::Schema) => self.file_key(),
            Expectation::Shape(Shape::Values) => self.bindings(),
            Expectation::Shape(Shape::Type) => {
                for constructor in Type::CONSTRUCTORS {
                    self.key(Kind::Type, constructor);
                }
            }
            _ => {}
        }
    }

    fn block_keys(&mut self, block: Context) {
        let has_verb = block == Context::Task && VERBS.iter().any(|verb| self.is_taken(verb));
        let has_room = self.has_room();
        for key in block.keys() {
            if has_verb && VERBS.contains(&key.name) {
                continue;
            }
            if let Some(suggestion) = self.key(Kind::Key, key.name) {
                suggestion.prose(key.doc);
                suggestion.detail = key.required.then(|| "required".to_owned());
                suggestion.snippet = snippet(key).filter(|_| has_room);
            }
        }
        if block == Context::Workflow
            && self
                .cursor
                .node()
                .is_none_or(|it| it.entries().next().is_none())
        {
            self.add(Kind::Template, "new workflow").snippet = Some(WORKFLOW.to_owned());
        }
    }

    fn new_tasks(&mut self) {
        for [label, doc, snippet] in TASKS {
            self.add(Kind::Template, label).prose(doc).snippet = Some(snippet.to_owned());
        }
    }

    /// A prompt or a schema may be `{ file: PATH }`.
    fn file_key(&mut self) {
        let takes_file = matches!(
            self.cursor.path.last(),
            Some(Step::Key("prompt" | "system" | "schema"))
        );
        if let Some(suggestion) = takes_file.then(|| self.key(Kind::Key, "file")).flatten() {
            suggestion.prose("The file that holds it, relative to this one.");
        }
    }

    fn arguments(&mut self) {
        let callee = self.cursor.task().and_then(Callee::of);
        for parameter in callee.into_iter().flat_map(|callee| callee.parameters) {
            if let Some(suggestion) = self.key(Kind::Key, parameter.name) {
                let required = if parameter.required { ", required" } else { "" };
                suggestion
                    .detail(parameter.ty + required)
                    .doc(parameter.doc);
            }
        }
    }

    fn awaited_tasks(&mut self) {
        for task in self.producers() {
            if let Some(suggestion) = self.key(Kind::Task, &task.name) {
                suggestion.detail(outline::action(task));
                if let Some(text) = &mut suggestion.text {
                    text.push_str("success");
                }
            }
        }
    }

    /// Under `with`, a whole binding for each task's output.
    fn bindings(&mut self) {
        let is_with = matches!(self.cursor.in_task(), Some((_, [Step::Key("with")])));
        if !is_with || !self.has_room() {
            return;
        }
        for task in self.producers() {
            if let Some(suggestion) = self.key(Kind::Task, &task.name) {
                let value = format!("${{{{ tasks.{}.output }}}}", task.name);
                suggestion.text = Some(format!("{}: {value}", task.name));
                suggestion.detail(value);
            }
        }
    }

    /// Suggests `name` and its colon, unless the map has that key.
    fn key(&mut self, kind: Kind, name: &str) -> Option<&mut Suggestion> {
        if self.is_taken(name) {
            return None;
        }
        let rest = self.rest_of_line();
        let is_whole = self.cursor.role == Role::Key && rest.starts_with([':', '"', '\'']);
        let suggestion = self.add(kind, name);
        suggestion.text = (!is_whole).then(|| format!("{name}: "));
        Some(suggestion)
    }

    fn is_taken(&self, name: &str) -> bool {
        let entry = self.cursor.node().and_then(|map| map.entry(name));
        entry.is_some_and(|entry| !entry.key.span().touches(self.cursor.offset))
    }
}

/// A key with the start of its block, if it has one.
fn snippet(key: &Key) -> Option<String> {
    let body = match key.shape {
        Shape::Block(Context::Infer | Context::Agent) => "prompt: \"$0\"".to_owned(),
        Shape::Block(Context::Exec) => "command: [\"$0\"]".to_owned(),
        Shape::Block(Context::Invoke) => "tool: $0".to_owned(),
        Shape::Block(block) => format!("{}$0", first_required(block)),
        Shape::List(block) => format!("- {}$0", first_required(block)),
        Shape::Map(_) | Shape::Values | Shape::After | Shape::Jq | Shape::Args => "$0".to_owned(),
        Shape::Condition => return Some(format!("{}: \\${{{{ $0 }}}}", key.name)),
        _ => return None,
    };
    Some(format!("{}:\n  {body}", key.name))
}

fn first_required(block: Context) -> String {
    let key = block.keys().iter().find(|key| key.required);
    key.map(|key| format!("{}: ", key.name)).unwrap_or_default()
}
