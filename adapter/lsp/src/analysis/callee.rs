//! What an `invoke` calls: a builtin or a child workflow, described alike.

use holdpoint_language::catalogue::{self, Builtin, Kind, Place};
use holdpoint_language::types::Type;
use holdpoint_language::{Task, Workflow};

use super::markup::{Markup, brief};

#[derive(Debug)]
pub(crate) struct Callee<'a> {
    pub(crate) name: &'a str,
    pub(crate) parameters: Vec<Parameter<'a>>,
    pub(crate) result: String,
    pub(crate) doc: Markup,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter<'a> {
    pub(crate) name: &'a str,
    pub(crate) ty: String,
    pub(crate) required: bool,
    pub(crate) doc: Markup,
    /// Every value that it takes, when they can be listed.
    pub(crate) words: Vec<&'a str>,
}

pub(super) const BOOLEANS: [&str; 2] = ["true", "false"];

impl<'a> Callee<'a> {
    pub(super) fn of(task: &'a Task) -> Option<Self> {
        if let Some(tool) = task.verb.tool() {
            return catalogue::builtin(tool).map(Self::builtin);
        }
        let child = task.verb.child()?;
        Some(Self::workflow(&child.path, child.workflow.as_deref()?))
    }

    pub(super) fn builtin(builtin: &'static Builtin) -> Self {
        let parameters = builtin.args.iter().map(|arg| Parameter {
            name: arg.name,
            ty: arg.kind.label(),
            required: arg.required,
            doc: Markup::default().prose(arg.doc),
            words: match arg.kind {
                Kind::Enum(words) => words.to_vec(),
                Kind::Bool => BOOLEANS.to_vec(),
                _ => Vec::new(),
            },
        });
        let doc = Markup::default().prose(builtin.doc);
        let doc = doc.prose(format!("Returns: {}", builtin.result_doc));
        Self {
            name: builtin.name,
            parameters: parameters.collect(),
            result: builtin.result.label(),
            doc: match builtin.place {
                Place::Anywhere => doc,
                Place::Loop => doc.prose("Only an agent can call it."),
                Place::Media => doc.prose("Holdpoint checks it, but cannot run it."),
            },
        }
    }

    fn workflow(path: &'a str, workflow: &'a Workflow) -> Self {
        let parameters = workflow.inputs.values().map(|input| Parameter {
            name: &input.name,
            ty: brief(&input.ty),
            required: input.must_be_given(),
            doc: Markup::default().text(input.description.as_deref()),
            words: words_of(&input.ty),
        });
        Self {
            name: path,
            parameters: parameters.collect(),
            result: brief(&workflow.output_type()),
            doc: Markup::default(),
        }
    }

    pub(crate) fn signature(&self) -> String {
        let parameters: Vec<_> = self.parameters.iter().map(Parameter::label).collect();
        format!(
            "{}({}) -> {}",
            self.name,
            parameters.join(", "),
            self.result
        )
    }

    pub(super) fn describe(&self) -> Markup {
        let signature = Markup::default().code(self.signature());
        signature.then(self.doc.clone())
    }
}

impl Parameter<'_> {
    pub(crate) fn label(&self) -> String {
        let mark = if self.required { "" } else { "?" };
        format!("{}{mark}: {}", self.name, self.ty)
    }
}

/// The values of a type that has few.
pub(super) fn words_of(ty: &Type) -> Vec<&str> {
    let words = ty.members().iter().flat_map(|member| match member {
        Type::Bool => BOOLEANS.to_vec(),
        Type::Enum(words) => words.iter().map(String::as_str).collect(),
        _ => Vec::new(),
    });
    words.collect()
}
