//! `holdpoint explain`: shows the catalogue's entry for an error code, a lint or a builtin.

use holdpoint_language::catalogue::{self, Builtin, CODES, Place, RULES};
use holdpoint_language::suggest;

use crate::exit::{Exit, Usage};
use crate::render::{self, BOLD};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as `NIKA-SEC-004`, `native-first/001` or `nika:fetch`; without one, all are listed
    code: Option<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let text = match args.code {
        Some(name) => explain(&name).ok_or_else(|| unknown(&name))?,
        None => render::table(
            ["NAME", "MEANING"],
            entries().map(|entry| entry.map(str::to_owned)),
        ),
    };
    render::print(&text)?;
    Ok(Exit::DONE)
}

fn explain(name: &str) -> Option<String> {
    let upper = name.to_uppercase();
    if let Some(code) =
        catalogue::code(&upper).or_else(|| catalogue::code(&format!("NIKA-{upper}")))
    {
        let category = serde_json::to_value(code.category).ok()?;
        return Some(page(
            code.code,
            category.as_str()?,
            [code.summary, code.explanation, code.fix],
        ));
    }
    let name = if upper == "NIKA-DRIFT-001" {
        "drift/001"
    } else {
        name
    };
    if let Some(rule) = catalogue::rule(name) {
        return Some(page(
            rule.id,
            "lint",
            [rule.summary, rule.explanation, rule.fix],
        ));
    }
    catalogue::builtin(name).map(builtin)
}

fn page(name: &str, kind: &str, [summary, explanation, fix]: [&str; 3]) -> String {
    format!(
        "{BOLD}{name}: {summary}{BOLD:#} ({kind})\n\n{explanation}\n\n{BOLD}To fix it{BOLD:#}: {fix}\n"
    )
}

fn builtin(builtin: &Builtin) -> String {
    let args = builtin.args.iter().map(|arg| {
        let required = if arg.required { " (required)" } else { "" };
        format!(
            "  {BOLD}{}{BOLD:#}: {}{required}\n      {}\n",
            arg.name,
            arg.kind.label(),
            arg.doc
        )
    });
    let place = match builtin.place {
        Place::Anywhere => "",
        Place::Loop => " Only an agent can call it.",
        Place::Media => " Holdpoint checks it, but does not run it.",
    };
    let Builtin {
        name,
        doc,
        result_doc,
        ..
    } = builtin;
    format!(
        "{BOLD}{name}{BOLD:#}\n\n{doc}{place}\n\n{}\n{BOLD}Output{BOLD:#}: {result_doc}\n",
        args.collect::<String>()
    )
}

fn unknown(name: &str) -> Usage {
    let advice = match suggest::nearest(name, entries().map(|[name, _]| name)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`holdpoint explain` lists them".to_owned(),
    };
    Usage(format!(
        "`{name}` is not an error code, a lint or a builtin; {advice}"
    ))
}

/// Every name that can be explained, with one line about it.
fn entries() -> impl Iterator<Item = [&'static str; 2]> {
    let codes = CODES.iter().map(|code| [code.code, code.summary]);
    let rules = RULES.iter().map(|rule| [rule.id, rule.summary]);
    codes
        .chain(rules)
        .chain(catalogue::builtins().map(|builtin| [builtin.name, builtin.doc]))
}
