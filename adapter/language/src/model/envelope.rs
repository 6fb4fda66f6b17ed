//! What a workflow declares around its tasks.

use serde_json::Value;

use crate::expr::Template;
use crate::types::Type;
use crate::{Name, Span, Spanned};

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Name,
    /// The whole entry.
    pub span: Span,
    pub ty: Type,
    pub required: bool,
    pub default: Option<Spanned<Value>>,
    pub description: Option<String>,
}

impl Input {
    /// Whether a caller has to supply it.
    pub fn must_be_given(&self) -> bool {
        self.required && self.default.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: Name,
    pub span: Span,
    /// The declared type, when it has one.
    pub ty: Option<Type>,
    pub value: Value,
    pub description: Option<String>,
}

/// Where to find a secret. Never its value.
#[derive(Clone, Debug)]
pub struct Secret {
    pub name: Name,
    pub span: Span,
    pub source: SecretSource,
    pub egress: Vec<Egress>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretSource {
    /// The name of an environment variable.
    Env(String),
    /// A path.
    File(String),
    /// A key in a vault. It checks, and no run can resolve it.
    Vault(String),
}

/// A destination to which a secret may go.
#[derive(Clone, Debug)]
pub struct Egress {
    pub span: Span,
    pub to: Name,
    pub host: Option<Name>,
    pub host_from_self: bool,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Name,
    pub span: Span,
    pub value: Template,
    pub ty: Option<Type>,
    pub description: Option<String>,
}

/// The `run` block.
#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    pub entropy: Option<Spanned<Entropy>>,
    pub clock: Option<Spanned<Clock>>,
    /// The `access` block. It checks, and Holdpoint cannot run it.
    pub access: Option<Spanned<Value>>,
    /// `reasoning.effort`.
    pub effort: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entropy {
    None,
    Ambient,
    Seeded(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    System,
    Virtual,
}
