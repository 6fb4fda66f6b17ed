//! Every lint rule, with what it means and what to do about it.

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub summary: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
}

pub fn rule(id: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id)
}

pub const RULES: &[Rule] = &[
    Rule {
        id: "approval/001",
        summary: "A gate approves itself when unattended",
        explanation: "With `default: true`, a run with nobody present goes on to the side effects behind the gate.",
        fix: "Remove the default so that the run waits, or make it `false`.",
    },
    Rule {
        id: "approval/002",
        summary: "One gate releases several kinds of effect",
        explanation: "A single answer lets programs run, files change or data leave. The ticket shows them all, but a person may want to allow only some.",
        fix: "Give each kind of effect its own gate.",
    },
    Rule {
        id: "approval/003",
        summary: "More than five gates",
        explanation: "A run may ask for five approvals, and stops with `NIKA-SEC-010` at the sixth.",
        fix: "Merge gates, unless their conditions keep a run within five.",
    },
    Rule {
        id: "approval/004",
        summary: "A refusal does not stop a call",
        explanation: "`NIKA-SEC-014` leaves a call to the confirmation in the workflow that it calls. That one does not come before this effect, or is switched off.",
        fix: "Bind the gate's answer in `with:`, and test it in `when:`.",
    },
    Rule {
        id: "approval/005",
        summary: "A gate before untrusted content can be skipped",
        explanation: "This gate is what satisfies `NIKA-SEC-009`, but its `when:` can skip it. Its output is then null, and the next task runs.",
        fix: "Test that the answer `== true`, or remove the gate's `when:`.",
    },
    Rule {
        id: "doomed/001",
        summary: "A task will fail if it runs",
        explanation: "An argument's value is wrong, a binding reads another, a secret is in a vault, a schema refers outside itself, a shell line is on the blocklist, or no permit could cover what the task computes. The language leaves these to the run, where `on_error:` may handle them.",
        fix: "Mend what the finding names.",
    },
    Rule {
        id: "doomed/002",
        summary: "A task's edges contradict each other",
        explanation: "Two edges from one task admit no outcome in common, as when both its `output` and its `error` are bound, so this task is always cancelled.",
        fix: "Bind only `status`, or split this into one task for each outcome.",
    },
    Rule {
        id: "doomed/003",
        summary: "Tasks wait for each other outside the schedule",
        explanation: "A cycle runs through `unwind` edges or `recover` values. The language allows it, but when a run comes to it, the cleanup is not run or the recovery fails.",
        fix: "Remove one wait of the cycle.",
    },
    Rule {
        id: "drift/001",
        summary: "A declaration is never used",
        explanation: "Nothing reads this input, constant or secret, or needs this permit. The language calls this `NIKA-DRIFT-001`.",
        fix: "Remove it.",
    },
    Rule {
        id: "drift/002",
        summary: "An entry can never apply",
        explanation: "A permitted host has a scheme or a port, an `egress:` names no destination, a pattern in an agent's `tools:` matches no builtin, `on_codes` lists a code that no failure has, a prompt has `choices` without `mode: choice`, or a command sets a variable that is always withheld.",
        fix: "Correct it, or remove it.",
    },
    Rule {
        id: "egress/001",
        summary: "A private key in a prompt",
        explanation: "The prompt holds a PEM private key, which would be sent to the provider.",
        fix: "Remove it; credentials belong in `secrets:`.",
    },
    Rule {
        id: "egress/002",
        summary: "An agent can read files and act on outside content",
        explanation: "Text on a page or in a tool's reply could tell the agent to read a private file and send it out.",
        fix: "Split it into two agents, or put a `nika:prompt` before it.",
    },
    Rule {
        id: "native-first/001",
        summary: "A program makes an HTTP request",
        explanation: "`nika:fetch` does the same under the host permits, with typed errors and on any machine.",
        fix: "Use `nika:fetch`.",
    },
    Rule {
        id: "native-first/002",
        summary: "A program handles files",
        explanation: "The file builtins do the same under the path permits, and need no program.",
        fix: "Use `nika:read`, `nika:write` or `nika:glob`.",
    },
    Rule {
        id: "native-first/003",
        summary: "A program reshapes data",
        explanation: "jq is built in.",
        fix: "Use `extract:` or `nika:jq`, or `nika:edit` to change a file.",
    },
    Rule {
        id: "native-first/004",
        summary: "A program calls a media provider",
        explanation: "A request made by a program is outside the host permits. The language has builtins for images and speech, but Holdpoint does not run them.",
        fix: "Use `nika:fetch`, or an MCP tool.",
    },
    Rule {
        id: "native-first/005",
        summary: "A helper script does the work",
        explanation: "What a script does is hidden from the checker and the debugger.",
        fix: "Move its requests, file access and reshaping into builtins, or wrap it as an MCP server.",
    },
    Rule {
        id: "native-first/006",
        summary: "A program has an exact builtin",
        explanation: "The builtin needs no permit to run programs, and behaves the same everywhere.",
        fix: "Use the builtin that the finding names.",
    },
    Rule {
        id: "one-obvious-way/002",
        summary: "A skipped task's dependants ignore the skip",
        explanation: "With `on_error.skip`, tasks that bind its output still run, and read `null`.",
        fix: "Add `after: { task: success }` to them, or test the value in `when:`.",
    },
    Rule {
        id: "one-obvious-way/003",
        summary: "A copy of a task retries it",
        explanation: "A second task repeats the first when that one fails.",
        fix: "Use `retry:` on the first.",
    },
    Rule {
        id: "one-obvious-way/004",
        summary: "A task only supplies a fallback value",
        explanation: "It does no work, and the run still counts as failed.",
        fix: "Use `on_error.recover` on the task that may fail.",
    },
    Rule {
        id: "one-obvious-way/005",
        summary: "Cleanup waits for every task",
        explanation: "A task that waits for all the others to settle does not run on a cancel.",
        fix: "Attach it with `after: { task: unwind }`.",
    },
    Rule {
        id: "one-obvious-way/006",
        summary: "A fan-out times its items with a program",
        explanation: "`timeout:` already applies to each item.",
        fix: "Remove the wrapper, and set `timeout:`.",
    },
    Rule {
        id: "one-obvious-way/007",
        summary: "A chain of tasks is a loop written out",
        explanation: "The tasks differ in one value.",
        fix: "Use one task with `for_each:` and `max_parallel`.",
    },
    Rule {
        id: "one-obvious-way/008",
        summary: "A value is pasted into a shell line",
        explanation: "The shell reads the value as code, so a quote or a semicolon in it changes the command.",
        fix: "Use `command:`, or pass the value through `env:` and write `\"$NAME\"`.",
    },
    Rule {
        id: "one-obvious-way/009",
        summary: "An extraction ends in a stream",
        explanation: "`[]` gives a value for each item, and an extraction must give exactly one.",
        fix: "Wrap the program in `[ … ]`.",
    },
    Rule {
        id: "one-obvious-way/010",
        summary: "`after:` repeats a binding",
        explanation: "The `with:` binding already waits for that task, and `terminal` adds no condition.",
        fix: "Remove the entry.",
    },
    Rule {
        id: "one-obvious-way/011",
        summary: "A schema could be a type",
        explanation: "`returns:` says the same in fewer lines, and types the tasks that read it.",
        fix: "Replace `schema:` with `returns:`.",
    },
    Rule {
        id: "one-obvious-way/013",
        summary: "A task only reshapes one output",
        explanation: "A jq program over one task's output needs no task of its own.",
        fix: "Move it to `extract:` on that task.",
    },
    Rule {
        id: "retry/001",
        summary: "A retry could repeat a request that changes something",
        explanation: "The server may have acted before the request failed, and a second attempt would act again.",
        fix: "Send an `Idempotency-Key` header that the server honours, or remove `retry:`.",
    },
];
