//! Users' text on a terminal or in an editor's console, where it must stay text.

use std::fmt::{self, Display, Write};

/// Shows text on one line, with anything that a terminal would obey written as an escape.
pub struct Inert<T>(pub T);

/// As [`Inert`], but keeps line breaks and tabs.
pub struct InertLines<T>(pub T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape = |out: &mut dyn Write| write!(Escaping { out, kept: &[] }, "{}", self.0);
        if f.width().is_none() {
            return escape(f);
        }
        let mut text = String::new();
        escape(&mut text)?;
        f.pad(&text)
    }
}

impl<T: Display> Display for InertLines<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kept = &['\n', '\t'];
        Escaping { out: f, kept }.write_str(&self.0.to_string().replace("\r\n", "\n"))
    }
}

struct Escaping<'a> {
    out: &'a mut dyn Write,
    kept: &'a [char],
}

impl Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let is_escaped = |c: char| {
            // Directional marks reorder a line, so that a command reads as another.
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            (c.is_control() || reorders) && !self.kept.contains(&c)
        };
        let mut written = 0;
        for (at, found) in text.match_indices(is_escaped) {
            write!(self.out, "{}{}", &text[written..at], found.escape_default())?;
            written = at + found.len();
        }
        self.out.write_str(&text[written..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey_and_nothing_else() {
        let text = "é\u{1b}[2J\r\u{202e}\nok";
        assert_eq!(Inert(text).to_string(), r"é\u{1b}[2J\r\u{202e}\nok");
        assert_eq!(format!("{:<4}|", Inert("\t")), r"\t  |");
        assert_eq!(InertLines("a\r\nb\u{7}").to_string(), "a\nb\\u{7}");
    }
}
