//! What a run is seen to do, live or in a journal, and the exception filters over that.

use holdpoint_protocol::call::{Call, Impact};
use holdpoint_protocol::{Category, Class};
use holdpoint_runtime::{AfterFailure, HoldKind, Plan};

/// Something that a breakpoint or a filter may stop for.
#[derive(Clone, Debug)]
pub(crate) enum Sight {
    /// An attempt is about to start.
    Start {
        /// The tool that it calls, where the call is known.
        tool: Option<String>,
        is_effect: bool,
    },
    /// A `when` is about to skip a step.
    Skip,
    Failure {
        category: Category,
        /// How the step ends for it, unless it is retried or recovered.
        settles_as: Option<Class>,
    },
    Settled,
}

impl Sight {
    pub(crate) fn start(call: Option<&Call>, impact: Option<Impact>) -> Self {
        let tool = match call {
            Some(Call::Invoke(call)) => Some(call.tool.clone()),
            _ => None,
        };
        let is_effect = impact == Some(Impact::SideEffect);
        Self::Start { tool, is_effect }
    }

    /// Nothing for the end of the run, nor for a failure that was already seen further in.
    pub(crate) fn of_hold(hold: &HoldKind) -> Option<Self> {
        Some(match hold {
            HoldKind::Before(Plan::Call { call, impact }) => Self::start(Some(call), *impact),
            HoldKind::Before(Plan::Skip { .. }) => Self::Skip,
            HoldKind::Before(_) => Self::start(None, None),
            HoldKind::Failed {
                error,
                next,
                propagated: false,
            } => Self::Failure {
                category: error.category,
                settles_as: match next {
                    AfterFailure::Fail => Some(Class::Failure),
                    AfterFailure::Skip => Some(Class::Skipped),
                    _ => None,
                },
            },
            HoldKind::Failed { .. } | HoldKind::Finish => return None,
        })
    }
}

/// A kind of event to stop at, wherever it happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Filter {
    Denied,
    Fail,
    Error,
    Skip,
    Effect,
}

impl Filter {
    pub(crate) const ALL: [Self; 5] = [
        Self::Fail,
        Self::Error,
        Self::Denied,
        Self::Skip,
        Self::Effect,
    ];
    pub(crate) const DEFAULT: Self = Self::Fail;

    pub(crate) fn named(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|filter| filter.name() == name);
        found.ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("`{name}` is not a filter: they are {names}")
        })
    }

    pub(crate) fn name(self) -> &'static str {
        self.words()[0]
    }

    pub(crate) fn label(self) -> &'static str {
        self.words()[1]
    }

    pub(crate) fn description(self) -> &'static str {
        self.words()[2]
    }

    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Fail => [
                "fail",
                "Failed tasks",
                "A task fails, before its dependants are cancelled",
            ],
            Self::Error => [
                "error",
                "All errors",
                "An attempt fails, even if it is retried or recovered",
            ],
            Self::Denied => ["denied", "Denied calls", "A permit refuses a call"],
            Self::Skip => ["skip", "Skipped tasks", "A task is about to be skipped"],
            Self::Effect => ["effect", "Side effects", "A side effect is about to start"],
        }
    }

    pub(super) fn catches(self, sight: &Sight) -> bool {
        match (self, sight) {
            (Self::Error, Sight::Failure { .. }) | (Self::Skip, Sight::Skip) => true,
            (Self::Fail, Sight::Failure { settles_as, .. }) => *settles_as == Some(Class::Failure),
            (Self::Skip, Sight::Failure { settles_as, .. }) => *settles_as == Some(Class::Skipped),
            (Self::Denied, Sight::Failure { category, .. }) => *category == Category::SecurityError,
            (Self::Effect, Sight::Start { is_effect, .. }) => *is_effect,
            _ => false,
        }
    }
}
