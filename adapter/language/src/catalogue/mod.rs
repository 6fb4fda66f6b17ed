//! What the language offers, as static data: keys, builtins, providers, error codes and lint rules.
//!
//! The checker, the runtime, `explain` and the language server all read it. Nothing is built at
//! start-up.

mod arguments;
mod builtin;
mod builtins;
mod codes;
mod fetch;
mod keys;
mod media;
mod providers;
mod rules;
mod time;
pub(crate) mod words;

pub(crate) use self::arguments::{Fault, HOLE, faults_before_run};
pub use self::arguments::{check_args, names_no_file};
pub use self::builtin::{
    Access, Arg, Builtin, Kind, MAX_APPROVALS, PROMPT_TOOL, Place, builtin, builtins, impact,
    needs_grant, targets,
};
pub use self::codes::{CODES, Code, category, code, namespace};
pub use self::keys::{Context, Key, Shape, VERBS};
pub(crate) use self::media::is_media_failure;
pub use self::providers::{PROVIDERS, Provider, Wire, provider, split_model};
pub use self::rules::{RULES, Rule, rule};
pub use self::time::{date_unit, wait_duration};

#[cfg(test)]
mod tests {
    use holdpoint_protocol::call::{Impact, ToolCall};
    use serde_json::{Value, json};

    use super::*;

    fn impact_of(tool: &str, args: Value) -> Impact {
        impact(&ToolCall {
            tool: tool.into(),
            args: serde_json::from_value(args).unwrap(),
        })
    }

    #[test]
    fn impact_follows_the_arguments() {
        assert_eq!(impact_of("nika:fetch", json!({})), Impact::ReadOnly);
        assert_eq!(
            impact_of("nika:fetch", json!({"method": "post"})),
            Impact::SideEffect
        );
        assert_eq!(
            impact_of("nika:decide", json!({"bundle": {}})),
            Impact::Pure
        );
        assert_eq!(
            impact_of("nika:decide", json!({"bundle": "a.json"})),
            Impact::ReadOnly
        );
        assert_eq!(impact_of("nika:log", json!({})), Impact::Pure);
        assert_eq!(impact_of("mcp:db/query", json!({})), Impact::SideEffect);
    }

    #[test]
    fn every_builtin_has_a_valid_schema() {
        assert_eq!(builtins().count(), 29);
        for builtin in builtins() {
            assert!(
                jsonschema::meta::is_valid(&builtin.schema()),
                "{}",
                builtin.name
            );
        }
    }

    #[test]
    fn codes_are_sorted_so_that_lookup_finds_them() {
        for pair in CODES.windows(2) {
            assert!(pair[0].code < pair[1].code, "{}", pair[1].code);
        }
        assert_eq!(namespace("NIKA-BUILTIN-DONE-001"), "NIKA-BUILTIN");
    }

    #[test]
    fn only_the_first_slash_ends_the_provider() {
        let (provider, name) = split_model("openrouter/meta-llama/llama-3").unwrap();
        assert_eq!((provider.id, name), ("openrouter", "meta-llama/llama-3"));
        assert!(split_model("gpt-4o").is_none() && split_model("openai/").is_none());
    }
}
