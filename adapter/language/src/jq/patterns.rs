//! jq's regular expressions, in place of jaq's, whose `\w` and `i` know only ASCII.
//!
//! jaq's definitions of `test`, `match`, `sub`, `split` and the rest are built on these three.

use std::cell::RefCell;
use std::rc::Rc;

use jaq_core::native::{Fun, bome, run, v};
use jaq_core::{Cv, ValT as _};
use jaq_json::{Error, Val, ValR};
use jaq_std::ValT as _;
use regex::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::Data;

const MAX_CACHED: usize = 256;

thread_local! {
    /// By pattern and flags. A program usually applies one pattern to many texts.
    static COMPILED: RefCell<FxHashMap<(String, String), Rc<Regex>>> = RefCell::default();
}

pub(super) fn natives() -> [Fun<Data>; 3] {
    [
        run::<Data>(("matches", v(2), |call| bome(apply(call, Keep::Matches)))),
        run::<Data>(("split_", v(2), |call| bome(apply(call, Keep::Gaps)))),
        run::<Data>(("split_matches", v(2), |call| bome(apply(call, Keep::Both)))),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Matches,
    /// The text around the matches.
    Gaps,
    Both,
}

fn apply((mut context, input): Cv<Data>, keep: Keep) -> ValR {
    let (flags, pattern) = (context.pop_var(), context.pop_var());
    let flags = if flags == Val::Null {
        ""
    } else {
        text_of(&flags)?
    };
    let (regex, text) = (compile(text_of(&pattern)?, flags)?, text_of(&input)?);
    let most = if flags.contains('g') { usize::MAX } else { 1 };
    // jq's `$` also matches before a final line break, which most commands' output has.
    let line = text.strip_suffix('\n').filter(|_| !regex.is_match(text));
    let found = regex.captures_iter(line.unwrap_or(text));
    let found = found.filter(|groups| !(flags.contains('n') && groups[0].is_empty()));

    let mut parts = Vec::new();
    let (mut end, mut characters) = (0, 0);
    for groups in found.take(most) {
        let whole = groups.get_match();
        let gap = &text[end..whole.start()];
        characters += gap.chars().count();
        if keep != Keep::Matches {
            parts.push(gap.to_owned().into());
        }
        if keep != Keep::Gaps {
            parts.push(describe(&regex, &groups, characters)?);
        }
        characters += whole.as_str().chars().count();
        end = whole.end();
    }
    if keep != Keep::Matches {
        parts.push(text[end..].to_owned().into());
    }
    Ok(parts.into_iter().collect())
}

/// The whole match, which is `offset` characters into its text, and then each of its groups.
fn describe(regex: &Regex, groups: &Captures, offset: usize) -> ValR {
    let whole = groups.get_match();
    let describe = |(index, (group, name)): (usize, (Option<regex::Match>, Option<&str>))| {
        let (offset, length, string) = match group {
            Some(group) => {
                let before = &whole.as_str()[..group.start() - whole.start()];
                let (offset, text) = (offset + before.chars().count(), group.as_str());
                (offset.into(), text.chars().count(), text.to_owned().into())
            }
            None => (Val::from(-1_isize), 0, Val::Null),
        };
        let fields = [
            ("offset", offset),
            ("length", length.into()),
            ("string", string),
        ];
        let name = (
            "name",
            name.map_or(Val::Null, |name| name.to_owned().into()),
        );
        let fields = fields.into_iter().chain((index > 0).then_some(name));
        Val::from_map(fields.map(|(key, value)| (Val::utf8_str(key), value)))
    };
    groups
        .iter()
        .zip(regex.capture_names())
        .enumerate()
        .map(describe)
        .collect()
}

fn compile(pattern: &str, flags: &str) -> Result<Rc<Regex>, Error> {
    let key = (pattern.to_owned(), flags.to_owned());
    if let Some(regex) = COMPILED.with_borrow(|compiled| compiled.get(&key).cloned()) {
        return Ok(regex);
    }
    if let Some(flag) = flags.chars().find(|&flag| !"gnixmspl".contains(flag)) {
        return Err(Error::str(format_args!("`{flag}` is not a regex flag")));
    }
    let regex = RegexBuilder::new(pattern)
        .case_insensitive(flags.contains('i'))
        .ignore_whitespace(flags.contains('x'))
        // jq's letters are not Perl's: `m` widens the dot, and `s` is the default.
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .build();
    let regex = Rc::new(regex.map_err(Error::str)?);
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == MAX_CACHED {
            compiled.clear();
        }
        compiled.insert(key, Rc::clone(&regex));
    });
    Ok(regex)
}

fn text_of(value: &Val) -> Result<&str, Error> {
    str::from_utf8(value.try_as_utf8_bytes()?).map_err(Error::str)
}
