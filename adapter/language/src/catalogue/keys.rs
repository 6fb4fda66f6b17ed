//! Every key of a workflow file, by the block that holds it.

use super::words;

/// The keys of which a task has exactly one.
pub const VERBS: [&str; 4] = ["infer", "exec", "invoke", "agent"];

/// A block with a fixed set of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Workflow,
    Input,
    Output,
    Secret,
    Egress,
    Permits,
    Fs,
    Net,
    Run,
    Access,
    Reasoning,
    Task,
    Infer,
    Thinking,
    Vision,
    Exec,
    Invoke,
    Agent,
    ForEach,
    Retry,
    OnError,
    Lift,
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub doc: &'static str,
}

/// What a key's value looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Block(Context),
    /// Blocks under names that the author picks.
    Map(Context),
    List(Context),
    /// Any values under names that the author picks.
    Values,
    /// Task ids, each with one of [`Context::PREDICATES`].
    After,
    /// jq programs under names that the author picks.
    Jq,
    /// The arguments of the tool or workflow named beside it.
    Args,
    Enum(&'static [&'static str]),
    Any,
    Bool,
    Integer,
    Number,
    /// Text taken as written.
    Text,
    /// Text that may hold `${{ }}`.
    Template,
    Condition,
    Duration,
    Path,
    Model,
    Tool,
    Tools,
    Codes,
    Strings,
    Type,
    Schema,
}

impl Context {
    /// What may follow a task's id under `after:`, and when each lets the task run.
    pub const PREDICATES: [(&str, &str); 5] = [
        ("success", "Run if it succeeded."),
        ("failure", "Run if it failed."),
        ("skipped", "Run if it was skipped."),
        ("terminal", "Run once it has settled, however it ended."),
        (
            "unwind",
            "Clean up after it if it started, even on a timeout or a cancel.",
        ),
    ];

    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Workflow => WORKFLOW,
            Self::Input => INPUT,
            Self::Output => OUTPUT,
            Self::Secret => SECRET,
            Self::Egress => EGRESS,
            Self::Permits => PERMITS,
            Self::Fs => FS,
            Self::Net => NET,
            Self::Run => RUN,
            Self::Access => ACCESS,
            Self::Reasoning => REASONING,
            Self::Task => TASK,
            Self::Infer => INFER,
            Self::Thinking => THINKING,
            Self::Vision => VISION,
            Self::Exec => EXEC,
            Self::Invoke => INVOKE,
            Self::Agent => AGENT,
            Self::ForEach => FOR_EACH,
            Self::Retry => RETRY,
            Self::OnError => ON_ERROR,
            Self::Lift => LIFT,
        }
    }

    pub fn key(self, name: &str) -> Option<&'static Key> {
        self.keys().iter().find(|key| key.name == name)
    }
}

const fn required(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key {
        name,
        shape,
        required: true,
        doc,
    }
}

const fn optional(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key {
        name,
        shape,
        required: false,
        doc,
    }
}

#[rustfmt::skip]
const WORKFLOW: &[Key] = &[
    required("nika", Shape::Text, "The workflow's name, in kebab-case. It also marks the file as Nika."),
    optional("model", Shape::Model, "The model for tasks that name none, as `provider/name`."),
    optional("inputs", Shape::Map(Context::Input), "Typed values that the caller supplies, read as `inputs.NAME`."),
    optional("const", Shape::Values, "Fixed values, read as `const.NAME`."),
    optional("secrets", Shape::Map(Context::Secret), "Where sensitive values are found. They are read as `secrets.NAME`, and masked wherever they would be shown."),
    optional("permits", Shape::Block(Context::Permits), "Everything that the workflow may touch. What is not listed is denied."),
    optional("run", Shape::Block(Context::Run), "Where the run gets its randomness and its time."),
    required("tasks", Shape::Map(Context::Task), "The tasks, by id. Their edges set the order, not their place in the file."),
    optional("outputs", Shape::Map(Context::Output), "What the workflow returns."),
];

#[rustfmt::skip]
const INPUT: &[Key] = &[
    required("type", Shape::Type, "The type that the value must have."),
    optional("required", Shape::Bool, "Whether the caller must supply it."),
    optional("default", Shape::Any, "The value used when the caller gives none."),
    optional("description", Shape::Text, "What it is for."),
];

#[rustfmt::skip]
const OUTPUT: &[Key] = &[
    required("value", Shape::Template, "The value, usually from a task's output."),
    optional("type", Shape::Type, "The type that it must have when the run ends."),
    optional("description", Shape::Text, "What it is."),
];

#[rustfmt::skip]
const SECRET: &[Key] = &[
    required("source", Shape::Enum(&words::of(&words::SECRET_SOURCES)), "Where the value is kept. `vault` checks, but Holdpoint has none to read."),
    optional("key", Shape::Text, "The name of the environment variable, or the key in the vault."),
    optional("path", Shape::Path, "The file that holds the value."),
    optional("egress", Shape::List(Context::Egress), "Where the value may be sent. By default, nowhere."),
];

#[rustfmt::skip]
const EGRESS: &[Key] = &[
    required("to", Shape::Text, "A tool's id, or `exec`, `infer`, `agent` or `outputs`."),
    optional("host", Shape::Text, "The only host that may receive it."),
    optional("host_from_self", Shape::Bool, "The secret is itself the URL, as a webhook's is."),
];

#[rustfmt::skip]
const PERMITS: &[Key] = &[
    optional("fs", Shape::Block(Context::Fs), "The files that may be read and written."),
    optional("net", Shape::Block(Context::Net), "The hosts that may be reached."),
    optional("exec", Shape::Any, "The programs that may run: a list, `true` for any and for shell lines, or `false`."),
    optional("tools", Shape::Tools, "The tools that may be called, by id or pattern. Builtins that reach no file and no host need no entry."),
    optional("env", Shape::Strings, "Environment variables to pass on to child processes."),
];

#[rustfmt::skip]
const FS: &[Key] = &[
    optional("read", Shape::Strings, "Paths or patterns that may be read. `*` stays within a folder; `**` goes deeper."),
    optional("write", Shape::Strings, "Paths or patterns that may be written or removed."),
];

#[rustfmt::skip]
const NET: &[Key] = &[
    optional("http", Shape::Strings, "Exact host names, or `*` for any public host. Loopback is reached only when named."),
];

#[rustfmt::skip]
const RUN: &[Key] = &[
    optional("entropy", Shape::Enum(&words::of(&words::ENTROPIES)), "`ambient`, `none`, or `{ seeded: N }` for randomness that repeats."),
    optional("clock", Shape::Enum(&words::of(&words::CLOCKS)), "The wall clock, or one that makes runs repeat exactly."),
    optional("access", Shape::Block(Context::Access), "How models are reached, other than by API key. Holdpoint checks it, but does not run it."),
    optional("reasoning", Shape::Block(Context::Reasoning), "How much models reason before they reply."),
];

#[rustfmt::skip]
const ACCESS: &[Key] = &[
    optional("via", Shape::Text, "The route to the model."),
    optional("protocol", Shape::Enum(&words::of(&words::PROTOCOLS)), "The protocol spoken on that route."),
    optional("fallback", Shape::Enum(&words::of(&words::FALLBACKS)), "What to do when the route is not available."),
    optional("service_tier", Shape::Enum(&words::of(&words::SERVICE_TIERS)), "The provider's tier of service."),
];

#[rustfmt::skip]
const REASONING: &[Key] = &[
    optional("effort", Shape::Text, "The provider's own word for the effort, such as `low`."),
];

#[rustfmt::skip]
const TASK: &[Key] = &[
    optional("infer", Shape::Block(Context::Infer), "Calls a model once."),
    optional("exec", Shape::Block(Context::Exec), "Runs a program."),
    optional("invoke", Shape::Block(Context::Invoke), "Calls a tool or another workflow."),
    optional("agent", Shape::Block(Context::Agent), "Lets a model call tools until it is done."),
    optional("with", Shape::Values, "Values that the task reads as `with.NAME`. Each reference to a task makes this one wait for it."),
    optional("after", Shape::After, "Tasks to wait for, each with the outcome that lets this one run."),
    optional("when", Shape::Condition, "Skips the task unless this is true."),
    optional("for_each", Shape::Block(Context::ForEach), "Runs the task once for each item of a list, in parallel."),
    optional("group", Shape::Text, "Joins a group, whose records another task can bind as `group.NAME`."),
    optional("retry", Shape::Block(Context::Retry), "Tries again after an error that may pass."),
    optional("on_error", Shape::Block(Context::OnError), "What to do once the last attempt has failed."),
    optional("timeout", Shape::Duration, "The time allowed, retries included, such as `\"30s\"`. In a fan-out it is per item."),
    optional("extract", Shape::Jq, "Named jq programs over the output, read as `tasks.ID.NAME`."),
    optional("returns", Shape::Type, "The type of the task's output."),
    optional("lift", Shape::List(Context::Lift), "Sets one safety law aside for this task, with a reason."),
];

#[rustfmt::skip]
const INFER: &[Key] = &[
    required("prompt", Shape::Template, "What to ask, or `{ file: PATH }`."),
    optional("system", Shape::Template, "Standing instructions for the model, or `{ file: PATH }`."),
    optional("model", Shape::Model, "The model, as `provider/name`."),
    optional("temperature", Shape::Number, "How freely the model samples, from 0 to 2."),
    optional("max_tokens", Shape::Integer, "The longest reply, in tokens."),
    optional("schema", Shape::Schema, "A JSON Schema that the reply must fit, or `{ file: PATH }`. Prefer `returns:`."),
    optional("thinking", Shape::Block(Context::Thinking), "Lets the model reason before it replies."),
    optional("vision", Shape::List(Context::Vision), "Images to send with the prompt."),
];

#[rustfmt::skip]
const THINKING: &[Key] = &[
    optional("enabled", Shape::Bool, "Whether the model reasons first."),
    optional("budget_tokens", Shape::Integer, "The most tokens to spend on it."),
];

#[rustfmt::skip]
const VISION: &[Key] = &[
    required("source", Shape::Enum(&words::of(&words::IMAGE_SOURCES)), "Where the image is."),
    optional("path", Shape::Path, "The image's file, inside `permits.fs.read`."),
    optional("url", Shape::Template, "The image's address, which the provider fetches."),
];

#[rustfmt::skip]
const EXEC: &[Key] = &[
    optional("command", Shape::Strings, "The program and its arguments. No shell reads them, so a value stays one argument."),
    optional("shell", Shape::Template, "A line for `/bin/sh`, for pipes and redirections. It needs `permits.exec: true`."),
    optional("cwd", Shape::Path, "The folder to run in."),
    optional("env", Shape::Values, "Environment variables for this process."),
    optional("stdin", Shape::Template, "Text for its standard input."),
    optional("capture", Shape::Enum(&words::of(&words::CAPTURES)), "What becomes the output. With `structured` it is `{stdout, stderr, exit_code}`, and a non-zero exit is no failure."),
    optional("decode", Shape::Enum(&words::of(&words::DECODES)), "How to read what was captured."),
];

#[rustfmt::skip]
const INVOKE: &[Key] = &[
    optional("tool", Shape::Tool, "A builtin, `nika:NAME`, or an MCP tool, `mcp:SERVER/TOOL`."),
    optional("workflow", Shape::Path, "Another workflow's file, relative to this one."),
    optional("args", Shape::Args, "The tool's arguments, or the workflow's inputs."),
];

#[rustfmt::skip]
const AGENT: &[Key] = &[
    required("prompt", Shape::Template, "The job to do, or `{ file: PATH }`."),
    optional("system", Shape::Template, "Standing instructions for the model, or `{ file: PATH }`."),
    optional("model", Shape::Model, "The model, as `provider/name`."),
    optional("tools", Shape::Tools, "The tools that it may call, by id or pattern; `!` takes one away. By default, none."),
    optional("skills", Shape::Strings, "`SKILL.md` files to add to its instructions, inside `permits.fs.read`."),
    optional("max_turns", Shape::Integer, "The most model calls. Default: 10."),
    optional("max_tokens_total", Shape::Integer, "The most tokens over all turns."),
    optional("temperature", Shape::Number, "How freely the model samples, from 0 to 2."),
    optional("schema", Shape::Schema, "A JSON Schema that the result must fit, or `{ file: PATH }`. Prefer `returns:`."),
];

#[rustfmt::skip]
const FOR_EACH: &[Key] = &[
    required("items", Shape::Template, "The list. Each run of the task sees `item` and `index`."),
    optional("max_parallel", Shape::Integer, "The most items in flight at once."),
    optional("max_items", Shape::Integer, "The most items to accept."),
    optional("fail_fast", Shape::Bool, "Whether the first failure stops the other items. Default: `true`."),
];

#[rustfmt::skip]
const RETRY: &[Key] = &[
    required("max_attempts", Shape::Integer, "How many attempts in all, counting the first."),
    optional("backoff_ms", Shape::Integer, "The first wait, in milliseconds. Default: 1000."),
    optional("backoff_strategy", Shape::Enum(&words::of(&words::BACKOFFS)), "How the wait grows. Default: `exponential`."),
    optional("backoff_max_ms", Shape::Integer, "The longest wait, in milliseconds. Default: 60000."),
    optional("jitter", Shape::Bool, "Whether to vary each wait at random. Default: `true`."),
    optional("on_codes", Shape::Codes, "Retry these error codes, and no others."),
];

#[rustfmt::skip]
const ON_ERROR: &[Key] = &[
    optional("recover", Shape::Any, "Succeed with this value instead."),
    optional("skip", Shape::Bool, "Count the task as skipped. Its `error` can still be read."),
    optional("on_codes", Shape::Codes, "Handle only these error codes."),
];

#[rustfmt::skip]
const LIFT: &[Key] = &[
    required("law", Shape::Enum(&words::of(&words::LAWS)), "The law to set aside."),
    optional("from", Shape::Text, "For `taint`: the one value to trust, such as `inputs.path`."),
    required("because", Shape::Text, "Why this is safe, for whoever reviews the file."),
];
