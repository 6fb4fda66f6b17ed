//! The line at the foot of a terminal that says what is under way.

use std::io::{self, Write};

use holdpoint_protocol::Step;

use crate::render::Inert;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE: &str = "\r\x1b[K";
/// How many steps are named before the rest are only counted.
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub(super) struct StatusLine {
    draws: usize,
    visible: bool,
    /// The last line that a command or a model has produced.
    latest: String,
}

impl StatusLine {
    pub(super) fn streamed(&mut self, text: &str) {
        if self.latest.ends_with('\n') || self.latest.len() > 1024 {
            self.latest.clear();
        }
        self.latest.push_str(text);
    }

    pub(super) fn draw(&mut self, in_flight: &[Step], columns: usize) {
        if in_flight.is_empty() {
            return self.erase();
        }
        self.draws += 1;
        let named: Vec<_> = in_flight.iter().take(MAX_NAMED).map(Step::as_str).collect();
        let others = match in_flight.len() - named.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let spinner = SPINNER[self.draws % SPINNER.len()];
        let latest = self.latest.lines().next_back().unwrap_or_default();
        let line = format!("{spinner} {}{others}  {latest}", named.join(", "));
        // A line that wrapped could not be erased, and a character may be two columns wide.
        let mut room = columns.saturating_sub(2);
        let line = Inert(line).to_string();
        let fitting = line.chars().take_while(|c| {
            room = room.saturating_sub(if c.is_ascii() { 1 } else { 2 });
            room > 0
        });
        write(&format!("{ERASE}{}", fitting.collect::<String>()));
        self.visible = true;
    }

    pub(super) fn erase(&mut self) {
        self.latest.clear();
        if std::mem::take(&mut self.visible) {
            write(ERASE);
        }
    }
}

/// Goes around `anstream`, which would drop the erasure along with colour under `NO_COLOR`.
fn write(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}
