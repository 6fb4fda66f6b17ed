//! Runs the commands that the README and the manual show.
//!
//! Each page gets a scratch project that holds `examples/`, and its blocks are taken in order.
//!
//! | In a page | Meaning |
//! |---|---|
//! | A `console` block | Its `$ ` lines run in `sh`. Other kinds of block never run. |
//! | `# exit N` after a command | Its status, which is otherwise 0. |
//! | `&` after a command | It stays up for the page, and is ready once it has said what is shown. |
//! | `$ export …` | Holds for the rest of the page. |
//! | Lines under a command | They appear in its output, in order. `…` matches anything, and a word with a digit matches any word. |
//! | Twelve hexadecimal digits in a command | The first waiting ticket. |
//! | A `yaml` block that opens with `# NAME.nika` | Saved under that name. |

use std::fs;

use holdpoint_test_support::{Process, Project, binary, files_under, repository};
use regex::Regex;

#[test]
fn the_commands_that_the_manual_shows_work() {
    let mut pages = files_under(&repository().join("docs"));
    pages.push(repository().join("README.md"));
    pages.retain(|page| page.is_file() && page.extension().is_some_and(|suffix| suffix == "md"));
    let (mut commands, mut failures) = (0, Vec::new());
    for page in pages {
        match Reader::new().follow(&fs::read_to_string(&page).unwrap()) {
            Ok(count) => commands += count,
            Err(failure) => failures.push(format!("{}: {failure}", page.display())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(commands > 0);
}

/// Someone who types what one page shows.
struct Reader {
    project: Project,
    exports: Vec<String>,
    background: Vec<Process>,
}

impl Reader {
    fn new() -> Self {
        let path = std::env::var("PATH").unwrap();
        let path = format!("{}:{path}", binary().parent().unwrap().display());
        let project = Project::new().with_env("PATH", path);
        project.copy_in(&repository().join("examples"), "examples");
        Self {
            project,
            exports: Vec::new(),
            background: Vec::new(),
        }
    }

    /// Returns how many commands were run.
    fn follow(mut self, page: &str) -> Result<usize, String> {
        let mut commands = 0;
        for block in page.split("\n```").skip(1).step_by(2) {
            let (language, body) = block.split_once('\n').unwrap_or_default();
            let title = body.lines().next().and_then(|line| line.strip_prefix("# "));
            match (language, title) {
                ("yaml", Some(name)) if name.rsplit('.').next() == Some("nika") => {
                    self.project.write(name, format!("{body}\n"));
                }
                ("console", _) => {
                    for exchange in format!("\n{body}")
                        .replace("\\\n", "")
                        .split("\n$ ")
                        .skip(1)
                    {
                        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
                        self.type_in(command, shown)?;
                        commands += 1;
                    }
                }
                _ => {}
            }
        }
        Ok(commands)
    }

    fn type_in(&mut self, typed: &str, shown: &str) -> Result<(), String> {
        let (command, status) = typed.rsplit_once("# exit ").unwrap_or((typed, "0"));
        let ticket = Regex::new(r"\b[0-9a-f]{12}\b").unwrap();
        let command = ticket.replace(command.trim(), |found: &regex::Captures| {
            let gates = self.project.gates();
            let first = gates.first().and_then(|gate| gate["digest"].as_str());
            first.unwrap_or(&found[0]).to_owned()
        });
        let expected = shown.lines().filter(|line| !line.trim().is_empty());
        let mut expected = expected.map(pattern);

        if command.starts_with("export ") {
            self.exports.push(command.into_owned());
        } else if let Some(command) = command.strip_suffix('&') {
            let mut process = self.shell(&format!("exec {command}"));
            for line in expected {
                while !line.is_match(&process.await_stdout("")) {}
            }
            self.background.push(process);
        } else {
            let output = self.shell(&command).finish();
            if output.status.to_string() != status.trim() {
                return Err(format!("`{typed}` ended with {output}"));
            }
            let mut lines = output.stdout.lines();
            if let Some(line) = expected.find(|line| !lines.any(|said| line.is_match(said))) {
                return Err(format!("`{typed}` did not say /{line}/\n{output}"));
            }
        }
        Ok(())
    }

    fn shell(&self, command: &str) -> Process {
        let script = format!("exec 2>&1\n{}\n{command}", self.exports.join("\n"));
        Process::spawn(self.project.program("sh").args(["-c", &script]))
    }
}

fn pattern(line: &str) -> Regex {
    let word = |word: &str| {
        if word.contains(|c: char| c.is_ascii_digit()) {
            r"\S+".to_owned()
        } else {
            regex::escape(word)
        }
    };
    let part = |part: &str| {
        part.split_whitespace()
            .map(word)
            .collect::<Vec<_>>()
            .join(r"\s+")
    };
    Regex::new(&line.split('…').map(part).collect::<Vec<_>>().join(".*")).unwrap()
}
