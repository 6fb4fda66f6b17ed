//! Users' text on a terminal or in an editor's console, where it must stay text.

use std::fmt::{self, Display};

/// Shows text on one line, with anything that a terminal would obey written as an escape.
pub struct Inert<T>(pub T);

/// As [`Inert`], but keeps line breaks and tabs.
pub struct InertLines<T>(pub T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&escape(&self.0.to_string(), &[]))
    }
}

impl<T: Display> Display for InertLines<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.to_string().replace("\r\n", "\n");
        f.write_str(&escape(&text, &['\n', '\t']))
    }
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        // Directional marks reorder a line, so that a command reads as another.
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders) && !kept.contains(&c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_a_terminal_would_obey_and_nothing_else() {
        let text = "é\u{1b}[2J\r\u{202e}\nok";
        assert_eq!(Inert(text).to_string(), r"é\u{1b}[2J\r\u{202e}\nok");
        assert_eq!(InertLines("a\r\nb\u{7}").to_string(), "a\nb\\u{7}");
    }
}
