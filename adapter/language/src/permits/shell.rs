//! Splits a shell line into its simple commands, without expanding anything.

use std::str::Chars;

/// A longer label of a `case` is read as commands.
const MAX_LABEL_BYTES: usize = 1024;

/// A simple command of a shell line, with its quotes removed.
#[derive(Debug, Default)]
pub struct ShellCommand<'a> {
    /// A redirection is the word `>` or `<`, then its target.
    pub words: Vec<String>,
    /// Whether it reads the output of the command before it.
    pub piped: bool,
    /// The text of each `$(…)` inside its double quotes. An unquoted one is a command of the line.
    pub substitutions: Vec<&'a str>,
    /// The body of its here-document.
    pub document: Option<&'a str>,
}

pub fn shell_commands(line: &str) -> Vec<ShellCommand<'_>> {
    let mut commands = Vec::new();
    let mut command = ShellCommand::default();
    let mut word: Option<String> = None;
    let mut quote = None;
    // The commands whose here-documents start on the next line, each with its delimiter.
    let mut awaited = Vec::new();
    // How many of the command's first words could be keywords: none that is quoted can.
    let mut bare = usize::MAX;
    let mut expects_label = false;
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        if expects_label && !matches!(letter, ' ' | '\t' | '\r' | '\n' | '#') {
            expects_label = false;
            let start = line.len() - letters.as_str().len() - letter.len_utf8();
            if let Some(rest) = after_label(&line[start..]) {
                letters = rest.chars();
                continue;
            }
        }
        if matches!(letter, '\'' | '"' | '\\') {
            bare = bare.min(command.words.len());
        }
        let ends_in =
            quote.is_none() && matches!(letter, ' ' | '\t' | '\n') && word.as_deref() == Some("in");
        let opens_case = ends_in && is_case(&command.words, bare);
        expects_label |= opens_case;
        match (quote, letter) {
            (Some(open), _) if open == letter => quote = None,
            (None | Some('"'), '\\') => {
                if let Some(escaped) = letters.next().filter(|&escaped| escaped != '\n') {
                    word.get_or_insert_default().push(escaped);
                }
            }
            (Some('"'), '$') if letters.as_str().starts_with('(') => {
                command.substitutions.push(substitution(&mut letters));
                word.get_or_insert_default().push_str("$()");
            }
            (None, '\'' | '"') => {
                quote = Some(letter);
                word.get_or_insert_default();
            }
            (None, '#') if word.is_none() => {
                let rest = letters.as_str();
                letters = rest[rest.find('\n').unwrap_or(rest.len())..].chars();
            }
            (None, ' ' | '\t' | '\r') if !opens_case => command.words.extend(word.take()),
            (None, '>' | '<') => {
                command.words.extend(word.take());
                command.words.push(letter.to_string());
                let rest = letters.as_str();
                if letter == '<' {
                    awaited.extend(delimiter(rest).map(|end| (commands.len(), end)));
                }
                letters = rest.trim_start_matches(['>', '<', '&']).chars();
            }
            (None, ' ' | '\t' | ';' | '&' | '|' | '\n' | '(' | ')' | '`') => {
                command.words.extend(word.take());
                let is_or = letter == '|' && letters.as_str().starts_with('|');
                if !command.words.is_empty() {
                    commands.push(std::mem::take(&mut command));
                }
                command.piped |= letter == '|' && !is_or;
                // What follows a substitution goes on with the command that holds it.
                bare = if matches!(letter, ')' | '`') {
                    0
                } else {
                    usize::MAX
                };
                if letter == ';' && letters.as_str().starts_with([';', '&']) {
                    letters = letters.as_str().trim_start_matches([';', '&']).chars();
                    expects_label = true;
                } else if is_or {
                    letters.next();
                } else if letter == '\n' {
                    for (owner, end) in awaited.drain(..) {
                        commands[owner].document = Some(document(&mut letters, end));
                    }
                }
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    command.words.extend(word);
    commands.extend((!command.words.is_empty()).then_some(command));
    commands
}

/// Whether `words` are `case WORD`, where the first `bare` of them can be keywords.
fn is_case(words: &[String], bare: usize) -> bool {
    const LEADERS: [&str; 9] = [
        "!", "{", "if", "then", "elif", "else", "while", "until", "do",
    ];
    let leads = |word: &String| LEADERS.contains(&word.as_str());
    matches!(words, [before @ .., case, _] if case == "case" && before.len() < bare && before.iter().rev().all(leads))
}

/// What follows the label of a `case`, such as `stop|halt)`, if `text` starts with one that can run
/// nothing. Any other is read as commands.
fn after_label(text: &str) -> Option<&str> {
    let text = text.strip_prefix('(').unwrap_or(text);
    let mut bytes = text.bytes().take(MAX_LABEL_BYTES);
    let end = bytes.position(|byte| b"(){};&<>$`\\#\n".contains(&byte))?;
    let is_plain = |pattern: &str| {
        let pattern = pattern.trim_matches([' ', '\t']);
        let quoted = |quote| pattern.strip_prefix(quote)?.strip_suffix(quote);
        match quoted('"').or_else(|| quoted('\'')) {
            Some(inner) => !inner.contains(['"', '\'']),
            None => !matches!(pattern, "" | "esac") && !pattern.contains([' ', '\t', '"', '\'']),
        }
    };
    let rest = text[end..].strip_prefix(')')?;
    text[..end].split('|').all(is_plain).then_some(rest)
}

/// Takes a bracket and what it holds.
fn substitution<'a>(letters: &mut Chars<'a>) -> &'a str {
    let (text, mut depth) = (letters.as_str(), 0);
    letters.find(|&letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    });
    &text[..text.len() - letters.as_str().len()]
}

/// The word that ends a here-document, if `rest`, which follows a `<`, opens one.
fn delimiter(rest: &str) -> Option<&str> {
    let rest = rest.strip_prefix('<')?;
    let rest = rest.trim_start_matches(['-', ' ', '\t', '\'', '"', '\\']);
    let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_')?);
    let is_shift = after.trim_start_matches(' ').starts_with(')');
    (word.starts_with(|first: char| !first.is_ascii_digit()) && !is_shift).then_some(word)
}

/// Takes the lines up to the one that is `delimiter`, and that one too.
fn document<'a>(letters: &mut Chars<'a>, delimiter: &str) -> &'a str {
    let text = letters.as_str();
    let lines = text.split_inclusive('\n');
    let body = lines.take_while(|line| line.trim() != delimiter);
    let (body, rest) = text.split_at(body.map(str::len).sum());
    *letters = rest.split_once('\n').unwrap_or_default().1.chars();
    body
}
