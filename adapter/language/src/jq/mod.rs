//! The jq dialect of `extract:`, `nika:jq` and `mode: jq`: what compiles, for checker and runtime.
//!
//! A program sees only its input. Nothing here bounds the time or memory that running one takes.

mod deletion;
mod growth;
mod library;
mod patterns;

use std::ops::Range;
use std::thread;

use jaq_core::compile::Undefined;
use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader, Parser};
use jaq_core::{Compiler, Ctx, Error, Filter, Vars};
use jaq_json::Val;

/// The longest program, in bytes.
pub const MAX_PROGRAM_BYTES: usize = 32 << 10;

/// A program up to this long cannot nest deeply enough to threaten the caller's stack.
const SHALLOW_BYTES: usize = 200;

/// jaq's parser and compiler recurse, at worst once for each byte of a program.
const STACK_PER_BYTE: usize = 16 << 10;

type Data = JustLut<Val>;

/// A compiled jq program.
pub struct Program {
    filter: Filter<Data>,
    growth: Option<usize>,
}

/// Why text is not a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CompileError {
    pub message: String,
    /// The bytes of the program that are at fault.
    pub span: Range<usize>,
}

/// Compiles `text`, or reports its first fault.
pub fn compile(text: &str) -> Result<Program, CompileError> {
    if text.len() <= SHALLOW_BYTES {
        return compile_here(text);
    }
    if text.len() > MAX_PROGRAM_BYTES {
        let message = format!("a jq program is at most {} KiB", MAX_PROGRAM_BYTES >> 10);
        return Err(fault(text, text, message));
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(text.len() * STACK_PER_BYTE);
        let compiler = builder.spawn_scoped(scope, || compile_here(text));
        compiler.ok()?.join().ok()
    })
    .unwrap_or_else(|| Err(fault(text, text, "the jq compiler could not run".into())))
}

impl Program {
    /// The stream that the program makes of `input`; an error is the value that `catch` would see.
    ///
    /// `now` is what the function of that name returns, in seconds since the Unix epoch.
    pub fn outputs(&self, input: Val, now: f64) -> impl Iterator<Item = Result<Val, Val>> {
        let context = Ctx::<Data>::new(&self.filter.lut, Vars::new([Val::from(now)]));
        let outputs = self.filter.id.run((context, input));
        outputs.map(|output| {
            output.map_err(|exception| exception.get_err().map_or(Val::Null, Error::into_val))
        })
    }

    /// A factor that bounds the program's work and output by the size of its input, when its
    /// shape alone proves one. Such a program cannot run away.
    pub fn growth(&self) -> Option<usize> {
        self.growth
    }
}

fn compile_here(text: &str) -> Result<Program, CompileError> {
    // Text that does not parse needs no library: the loader reports it below.
    let term = load::parse(text, |parser| Parser::term(parser));
    let library = term.as_ref().map(library::used_by).unwrap_or_default();
    let arena = Arena::default();
    let file = File {
        code: text,
        path: (),
    };
    let modules = Loader::new(library.definitions)
        .load(&arena, file)
        .map_err(|errors| syntax_fault(text, errors.first().map(|(_, error)| error)))?;
    let filter = Compiler::default()
        .with_funs(library.natives)
        .with_global_vars([library::NOW])
        .compile(modules)
        .map_err(|errors| name_fault(text, errors.first().and_then(|(_, all)| all.first())))?;
    let Some(term) = term else {
        return Err(syntax_fault(text, None));
    };
    let shallow = text.len() <= SHALLOW_BYTES;
    let growth = shallow.then(|| growth::of(&term)).flatten();
    Ok(Program { filter, growth })
}

fn syntax_fault(text: &str, error: Option<&load::Error<&str>>) -> CompileError {
    let expectation = match error {
        Some(load::Error::Lex(all)) => all.first().map(|(what, at)| (what.as_str(), *at)),
        Some(load::Error::Parse(all)) => all.first().map(|(what, at)| (what.as_str(), *at)),
        Some(load::Error::Io(_)) | None => None,
    };
    match expectation {
        Some((what, "")) => {
            let end = &text[text.len()..];
            fault(text, end, format!("expected {what} at the program's end"))
        }
        Some((what, at)) => {
            let found: String = at.chars().take(20).collect();
            fault(text, at, format!("expected {what}, found `{found}`"))
        }
        None => fault(text, text, "a jq program cannot use modules".into()),
    }
}

fn name_fault(text: &str, error: Option<&(&str, Undefined)>) -> CompileError {
    let Some((name, kind)) = error else {
        return fault(text, text, "the program does not compile".into());
    };
    let message = match (library::withheld(name), kind) {
        (Some(reason), _) => format!("`{name}` {reason}, and a jq program sees only its input"),
        (None, Undefined::Filter(arity)) => format!("jq has no function `{name}/{arity}`"),
        (None, kind) => format!("the {} `{name}` is not defined", kind.as_str()),
    };
    fault(text, name, message)
}

/// An error at `part`, or at the whole of `text` when `part` is not a slice of it.
fn fault(text: &str, part: &str, message: String) -> CompileError {
    let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let span = match start.checked_add(part.len()) {
        Some(end) if end <= text.len() => start..end,
        _ => 0..text.len(),
    };
    CompileError { message, span }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_named_and_located() {
        for (text, at, message) in [
            (".a | nope(1)", "nope", "no function `nope/1`"),
            ("env.HOME", "env", "reads the environment"),
            ("$ENV.HOME", "$ENV", "reads the environment"),
            ("1, halt", "halt", "ends the process"),
            (". | debug", "debug", "writes outside"),
            ("$x", "$x", "variable `$x`"),
            (".a |", "", "at the program's end"),
            (
                "import \"a\" as $a; $a",
                "import \"a\" as $a; $a",
                "modules",
            ),
        ] {
            let error = compile(text).err().unwrap();
            assert!(error.message.contains(message), "{text}: {error}");
            assert_eq!(&text[error.span], at);
        }
    }

    #[test]
    fn deep_programs_do_not_overflow_the_stack() {
        for bytes in [SHALLOW_BYTES, MAX_PROGRAM_BYTES] {
            let half = bytes / 2 - 1;
            assert!(compile(&format!("{}1{}", "[".repeat(half), "]".repeat(half))).is_ok());
            assert!(compile(&format!("{}.", ".|".repeat(half))).is_ok());
            assert!(compile(&format!("{}1", "- ".repeat(half))).is_ok());
            assert!(compile(&"(".repeat(bytes)).is_err());
        }
        assert!(compile(&" ".repeat(MAX_PROGRAM_BYTES + 1)).is_err());
    }

    #[test]
    fn only_programs_that_cannot_run_away_have_a_growth() {
        let growth = |text| compile(text).unwrap().growth();
        for text in [".a.b[0]", "[.items[].n] | add", ". * 2", "map({n: .a + 1})"] {
            assert!(growth(text).is_some(), "{text}");
        }
        for text in [
            ".a * .b",
            "[.[] + .[]]",
            "[range(9)]",
            "def length: length; length",
            ". as $x | map($x)",
            "{a: .[], b: .[]}",
            "\"x\" * 1e12",
        ] {
            assert_eq!(growth(text), None, "{text}");
        }
    }
}
