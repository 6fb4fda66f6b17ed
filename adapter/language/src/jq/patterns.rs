//! jq's regular expressions, in place of jaq's, whose `\w` and `i` know only ASCII.
//!
//! jaq's definitions of `test`, `match`, `split` and the rest are built on these.

use std::cell::RefCell;
use std::rc::Rc;

use jaq_core::native::{Fun, bome, run, v};
use jaq_core::{Bind, Cv, Exn, ValT as _, ValX, ValXs};
use jaq_json::{Error, Val, ValR};
use jaq_std::ValT as _;
use regex::{Captures, Regex, RegexBuilder};
use regex_syntax::ast::{self, AssertionKind, Ast};
use rustc_hash::FxHashMap;

use super::Data;

const MAX_CACHED: usize = 256;

thread_local! {
    /// By pattern and flags. A program usually applies one pattern to many texts.
    static COMPILED: RefCell<FxHashMap<(String, String), Rc<Pattern>>> = RefCell::default();
}

pub(super) fn natives() -> [Fun<Data>; 3] {
    let with_filter = [Bind::Var(()), Bind::Fun(()), Bind::Var(())];
    [
        run::<Data>(("matches", v(2), |call| bome(matches(call)))),
        run::<Data>(("split_", v(2), |call| bome(split(call)))),
        run::<Data>(("replace_matches", with_filter.into(), replace)),
    ]
}

fn matches((mut context, input): Cv<Data>) -> ValR {
    let flags = context.pop_var();
    let (search, text) = (Search::new(&context.pop_var(), &flags)?, text_of(&input)?);
    let (mut counted_to, mut characters) = (0, 0);
    let describe = |groups: Captures| {
        let start = groups.get_match().start();
        characters += text[counted_to..start].chars().count();
        counted_to = start;
        describe(&search.pattern.regex, &groups, characters)
    };
    search.run(text).map(describe).collect()
}

/// The text around the matches.
fn split((mut context, input): Cv<Data>) -> ValR {
    let flags = context.pop_var();
    let (search, text) = (Search::new(&context.pop_var(), &flags)?, text_of(&input)?);
    let (mut gaps, mut end) = (Vec::new(), 0);
    for whole in search.run(text).map(|groups| groups.get_match()) {
        gaps.push(&text[end..whole.start()]);
        end = whole.end();
    }
    gaps.push(&text[end..]);
    Ok(gaps
        .into_iter()
        .map(|gap| Val::from(gap.to_owned()))
        .collect())
}

/// `sub`, whose filter makes each replacement of the named groups.
fn replace((mut context, input): Cv<Data>) -> ValXs<Val> {
    let flags = context.pop_var();
    let (filter, scope) = context.pop_fun();
    let pattern = context.pop_var();
    let replaced = || -> ValX<Vec<Vec<u8>>, Val> {
        let (search, text) = (Search::new(&pattern, &flags)?, text_of(&input)?);
        // A filter with several outputs makes a text for each choice among them.
        // They are bytes, since several replacements may make one character.
        let (mut texts, mut end) = (vec![Vec::with_capacity(text.len())], 0);
        for groups in search.run(text) {
            let whole = groups.get_match();
            let outputs =
                filter.run((scope.clone(), named_groups(&search.pattern.regex, &groups)?));
            let outputs = outputs.collect::<Result<Vec<_>, Exn<_>>>()?;
            if outputs.len() != 1 {
                let copies = |text| std::iter::repeat_n(text, outputs.len());
                texts = texts.into_iter().flat_map(copies).collect();
            }
            for (made, output) in texts.iter_mut().zip(outputs.iter().cycle()) {
                made.extend(&text.as_bytes()[end..whole.start()]);
                if *output != Val::Null {
                    made.extend(output.try_as_utf8_bytes()?);
                }
            }
            end = whole.end();
        }
        for made in &mut texts {
            made.extend(&text.as_bytes()[end..]);
        }
        Ok(texts)
    };
    match replaced() {
        Ok(texts) => Box::new(texts.into_iter().map(|text| Ok(Val::utf8_str(text)))),
        Err(exception) => Box::new(std::iter::once(Err(exception))),
    }
}

fn named_groups(regex: &Regex, groups: &Captures) -> ValR {
    let text = |name| groups.name(name).map(|group| group.as_str().to_owned());
    let entry = |name| {
        (
            String::from(name).into(),
            text(name).map_or(Val::Null, Val::from),
        )
    };
    Val::from_map(regex.capture_names().flatten().map(entry))
}

/// A pattern with its flags.
struct Search {
    pattern: Rc<Pattern>,
    is_global: bool,
    skips_empty: bool,
}

impl Search {
    /// The pattern may also be a list of itself and its flags.
    fn new(pattern: &Val, flags: &Val) -> Result<Self, Error> {
        let (pattern, flags) = match pattern {
            Val::Arr(list) if matches!(list.len(), 1 | 2) && text_or_empty(flags)?.is_empty() => {
                (&list[0], list.get(1).unwrap_or(flags))
            }
            _ => (pattern, flags),
        };
        let flags = text_or_empty(flags)?;
        Ok(Self {
            pattern: compile(text_of(pattern)?, flags)?,
            is_global: flags.contains('g'),
            skips_empty: flags.contains('n'),
        })
    }

    fn run<'t>(&self, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
        let (mut from, mut last_end) = (0, None);
        let found = std::iter::from_fn(move || {
            loop {
                let groups = self.first(text, from)?;
                let whole = groups.get_match();
                from = whole.end();
                if whole.is_empty() {
                    from += text[from..].chars().next().map_or(1, char::len_utf8);
                }
                let follows_another = last_end.replace(whole.end()) == Some(whole.start());
                if !(whole.is_empty() && (self.skips_empty || follows_another)) {
                    return Some(groups);
                }
            }
        });
        found.take(if self.is_global { usize::MAX } else { 1 })
    }

    /// jq's `$` also matches before a final line break, which most commands' output has. So the
    /// text is searched without it, unless a match that takes the break in starts no later.
    fn first<'t>(&self, text: &'t str, from: usize) -> Option<Captures<'t>> {
        let Pattern { regex, has_anchor } = &*self.pattern;
        let search = |text: &'t str| (from <= text.len()).then(|| regex.captures_at(text, from))?;
        let line = text.strip_suffix('\n');
        let Some(line) = line.filter(|_| *has_anchor) else {
            return search(text);
        };
        let to_the_end = search(text).filter(|groups| groups.get_match().end() == text.len());
        let candidates = to_the_end.into_iter().chain(search(line));
        candidates.min_by_key(|groups| groups.get_match().start())
    }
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

struct Pattern {
    regex: Regex,
    /// Whether it has the anchor `$`.
    has_anchor: bool,
}

fn compile(pattern: &str, flags: &str) -> Result<Rc<Pattern>, Error> {
    let key = (pattern.to_owned(), flags.to_owned());
    if let Some(known) = COMPILED.with_borrow(|compiled| compiled.get(&key).cloned()) {
        return Ok(known);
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
    let mut parser = ast::parse::ParserBuilder::new()
        .ignore_whitespace(flags.contains('x'))
        .build();
    let pattern = Rc::new(Pattern {
        regex: regex.map_err(Error::str)?,
        has_anchor: parser.parse(pattern).is_ok_and(|tree| has_anchor(&tree)),
    });
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() == MAX_CACHED {
            compiled.clear();
        }
        compiled.insert(key, Rc::clone(&pattern));
    });
    Ok(pattern)
}

/// `\$` and `[$]` are no anchors. The parser limits the depth of `tree`.
fn has_anchor(tree: &Ast) -> bool {
    match tree {
        Ast::Assertion(assertion) => assertion.kind == AssertionKind::EndLine,
        Ast::Repetition(repetition) => has_anchor(&repetition.ast),
        Ast::Group(group) => has_anchor(&group.ast),
        Ast::Alternation(choices) => choices.asts.iter().any(has_anchor),
        Ast::Concat(parts) => parts.asts.iter().any(has_anchor),
        _ => false,
    }
}

fn text_or_empty(value: &Val) -> Result<&str, Error> {
    match value {
        Val::Null => Ok(""),
        _ => text_of(value),
    }
}

fn text_of(value: &Val) -> Result<&str, Error> {
    str::from_utf8(value.try_as_utf8_bytes()?).map_err(Error::str)
}
