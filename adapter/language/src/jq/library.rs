//! The functions that a jq program may call.

use std::sync::LazyLock;

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::load::{self, Parser};
use jaq_core::native::Fun;
use jaq_core::path::Part;
use rustc_hash::FxHashSet;

use super::{Data, deletion, patterns};

/// The variable behind `now`.
pub(super) const NOW: &str = "$__now__";

/// jaq's native functions that compute a value and reach nothing. One that a later jaq adds stays
/// out until it is listed here.
const NATIVES: &str = "\
    error_empty path path_value range keys_unsorted key_values first last limit skip \
    floor round ceil utf8bytelength explode implode ascii_downcase ascii_upcase reverse sort \
    sort_by group_by min_by_or_empty max_by_or_empty startswith endswith \
    trim ltrim rtrim split escape_sh escape_html unescape_html encode_uri decode_uri \
    encode_base64 decode_base64 \
    fromdateiso8601 todateiso8601 strftime gmtime strptime mktime \
    fromjson tojson length contains has indices bsearch \
    acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fabs frexp \
    ilogb j0 j1 lgamma log log10 log1p log2 modf nearbyint rint sin sinh sqrt tan tanh tgamma \
    trunc y0 y1 atan2 copysign fdim fmax fmin fmod hypot jn ldexp nextafter pow remainder \
    scalbln scalbn yn fma";

/// Every definition, each after those that it calls.
static DEFINITIONS: LazyLock<Vec<Def>> = LazyLock::new(|| {
    let ours =
        load::parse(include_str!("library.jq"), |parser| Parser::defs(parser)).unwrap_or_default();
    // These rest on a native that is not ours, and `library.jq` has them anew.
    let is_replaced = |definition: &Def| matches!(definition.name, "sub" | "gsub");
    jaq_core::defs()
        .chain(jaq_std::defs().filter(|definition| !is_replaced(definition)))
        .chain(jaq_json::defs())
        .chain(ours)
        .filter(|definition| withheld(definition.name).is_none())
        .collect()
});

/// The part of the library that one program needs.
#[derive(Default)]
pub(super) struct Library {
    pub definitions: Vec<Def>,
    pub natives: Vec<Fun<Data>>,
}

/// What `program` calls, directly or not. Compiling only that is many times faster.
pub(super) fn used_by(program: &Term<&str>) -> Library {
    let mut names = Calls::default();
    names.term(program);
    let mut library = Library::default();
    if names.0.is_empty() {
        return library;
    }
    for definition in DEFINITIONS.iter().rev() {
        if names.0.contains(definition.name) {
            names.term(&definition.body);
            library.definitions.push(definition.clone());
        }
    }
    library.definitions.reverse();
    library.natives = jaq_core::funs()
        .chain(jaq_std::funs())
        .chain(jaq_json::funs())
        .filter(|(name, ..)| names.0.contains(name) && NATIVES.split(' ').any(|ok| ok == *name))
        .chain(patterns::natives())
        .chain([deletion::native()])
        .collect();
    library
}

/// Why a name that jq has is missing here.
pub(super) fn withheld(name: &str) -> Option<&'static str> {
    match name {
        "env" | "$ENV" => Some("reads the environment"),
        "input" | "inputs" | "input_filename" | "input_line_number" => Some("reads other input"),
        "debug" | "stderr" => Some("writes outside the value"),
        "halt" | "halt_error" => Some("ends the process"),
        _ => None,
    }
}

/// The names of the functions that terms call.
#[derive(Default)]
struct Calls<'s>(FxHashSet<&'s str>);

impl<'s> Calls<'s> {
    fn term(&mut self, term: &Term<&'s str>) {
        match term {
            Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => {}
            Term::Str(format, parts) => {
                self.0.extend(format);
                for part in parts {
                    if let StrPart::Term(term) = part {
                        self.term(term);
                    }
                }
            }
            Term::Arr(items) => self.terms(items.as_deref()),
            Term::Obj(entries) => {
                for (key, value) in entries {
                    self.term(key);
                    self.terms(value);
                }
            }
            Term::Neg(inner) | Term::Label(_, inner) => self.term(inner),
            Term::BinOp(left, operator, right) => {
                self.terms([&**left, right]);
                if let BinaryOp::Pipe(Some(pattern)) = operator {
                    self.pattern(pattern);
                }
            }
            Term::Fold(_, source, pattern, steps) => {
                self.term(source);
                self.pattern(pattern);
                self.terms(steps);
            }
            Term::TryCatch(body, handler) => {
                self.term(body);
                self.terms(handler.as_deref());
            }
            Term::IfThenElse(branches, otherwise) => {
                self.terms(branches.iter().flat_map(|(test, then)| [test, then]));
                self.terms(otherwise.as_deref());
            }
            Term::Def(definitions, rest) => {
                self.terms(definitions.iter().map(|definition| &definition.body));
                self.term(rest);
            }
            Term::Call(name, arguments) => {
                self.0.insert(name);
                self.terms(arguments);
            }
            Term::Path(base, path) => {
                self.term(base);
                for (part, _) in &path.0 {
                    match part {
                        Part::Index(index) => self.term(index),
                        Part::Range(from, to) => self.terms(from.iter().chain(to)),
                    }
                }
            }
        }
    }

    fn terms<'t>(&mut self, terms: impl IntoIterator<Item = &'t Term<&'s str>>)
    where
        's: 't,
    {
        for term in terms {
            self.term(term);
        }
    }

    fn pattern(&mut self, pattern: &Pattern<&'s str>) {
        match pattern {
            Pattern::Var(_) => {}
            Pattern::Arr(items) => items.iter().for_each(|item| self.pattern(item)),
            Pattern::Obj(entries) => {
                for (key, value) in entries {
                    self.term(key);
                    self.pattern(value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jq::compile;

    #[test]
    fn every_definition_compiles_with_the_listed_natives() {
        assert!(DEFINITIONS.iter().any(|d| d.name == "leaf_paths"));
        for Def { name, args, .. } in DEFINITIONS.iter() {
            let call = match args.len() {
                0 => (*name).to_owned(),
                arity => format!("{name}({})", vec!["."; arity].join(";")),
            };
            assert_eq!(compile(&call).err(), None, "{call}");
        }
    }
}
