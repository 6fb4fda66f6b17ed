//! Commands that never run, whatever the permits say.
//!
//! This catches accidents by the shape of a command. It is no defence against a determined
//! author, who can always hide a command in a script: that is the sandbox's job.

use holdpoint_protocol::Failure;
use holdpoint_protocol::call::Program;

use super::{escapes_project, is_env_name, refusal, shell_commands};

/// How deep a script inside a script is followed.
const MAX_NESTING: usize = 8;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];

/// Words that may come before the program of a simple command.
const PREFIXES: [&str; 19] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "command", "exec",
    "env", "nohup", "nice", "setsid", "timeout", "xargs", "busybox",
];

/// Refuses with `NIKA-SEC-001` a command that would harm the machine.
pub fn check_blocklist(program: &Program) -> Result<(), Failure> {
    let harm = match program {
        Program::Command(argv) => harm_of_command(argv, 0),
        Program::Shell(line) => harm_of_line(line, 0),
    };
    harm.map_or(Ok(()), |harm| {
        Err(refusal(
            "NIKA-SEC-001",
            format!("this command is never run, because it {harm}"),
        ))
    })
}

/// Whether an argument makes a program run another one, as `-c` and `--exec` do.
pub fn is_reentry_token(argument: &str) -> bool {
    const TOKENS: [&str; 16] = [
        "-c",
        "-e",
        "eval",
        "--eval",
        "-exec",
        "--exec",
        "-execdir",
        "--execdir",
        "-ok",
        "-okdir",
        "--command",
        "--upload-pack",
        "--receive-pack",
        "--to-command",
        "--use-compress-program",
        "--checkpoint-action",
    ];
    let flag = argument
        .split_once('=')
        .filter(|(flag, _)| flag.starts_with("--"));
    TOKENS.contains(&flag.map_or(argument, |(flag, _)| flag))
}

/// A program without its folder.
pub fn program_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn harm_of_line(line: &str, depth: usize) -> Option<&'static str> {
    if depth > MAX_NESTING {
        return Some("nests shells too deeply to be read");
    }
    // What is known of the text that flows along the present pipeline.
    let (mut downloaded, mut document) = (false, None);
    let mut previous = "";
    for command in &shell_commands(line) {
        let (name, arguments) = split_program(&command.words);
        if command.piped && (previous, name) == (":", ":") {
            return Some("starts processes without end");
        }
        downloaded &= command.piped;
        if downloaded && runs_its_input(name, arguments) {
            return Some("pipes a download into an interpreter");
        }
        downloaded |= matches!(name, "curl" | "wget" | "base64");
        document = command.document.or(document.filter(|_| command.piped));
        previous = name;

        let script = document.take_if(|_| SHELLS.contains(&name));
        let mut scripts = command.substitutions.iter().copied().chain(script);
        let harm = harm_of_command(&command.words, depth)
            .or_else(|| scripts.find_map(|script| harm_of_line(script, depth + 1)));
        if harm.is_some() {
            return harm;
        }
    }
    None
}

fn runs_its_input(name: &str, arguments: &[String]) -> bool {
    let is_shell = SHELLS.contains(&name);
    let mut options = arguments
        .iter()
        .take_while(|word| *word != "--" && !(is_shell && *word == "-s"));
    (is_shell || ["python", "python3", "perl", "ruby", "node"].contains(&name))
        && options.all(|word| word.starts_with('-') && !matches!(word.as_str(), "-c" | "-e" | "-m"))
}

fn harm_of_command(words: &[String], depth: usize) -> Option<&'static str> {
    let (name, arguments) = split_program(words);
    let arguments = || arguments.iter().map(String::as_str);
    let has = |wanted: &[&str]| arguments().any(|word| wanted.contains(&word));
    let outside = |word: &str| {
        !word.starts_with('-')
            && (escapes_project(word) || word.starts_with("$HOME") || word.starts_with("${HOME}"))
    };
    let recursive = arguments().take_while(|word| *word != "--").any(|word| {
        word == "--recursive"
            || (word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']))
    });
    let writes_disk = words
        .windows(2)
        .any(|pair| pair[0] == ">" && is_disk(&pair[1]));
    match name {
        _ if writes_disk => Some("overwrites a disk"),
        _ if words
            .iter()
            .any(|word| word.starts_with("/dev/tcp/") || word.starts_with("/dev/udp/")) =>
        {
            Some("opens a raw connection from the shell")
        }
        "sudo" | "doas" | "su" | "pkexec" => Some("raises its own privileges"),
        "shutdown" | "reboot" | "halt" | "poweroff" => Some("stops the machine"),
        "wipefs" | "mkswap" | "fdisk" | "sfdisk" | "parted" => Some("overwrites a disk"),
        _ if name.split('.').next() == Some("mkfs") => Some("overwrites a disk"),
        "dd" if arguments().any(|word| word.strip_prefix("of=").is_some_and(is_disk)) => {
            Some("overwrites a disk")
        }
        "rm" if recursive && arguments().take_while(|word| *word != ">").any(outside) => {
            Some("deletes a tree outside the working folder")
        }
        "find"
            if has(&["-delete"])
                && arguments()
                    .take_while(|word| word.len() < 3 || !word.starts_with('-'))
                    .any(outside) =>
        {
            Some("deletes a tree outside the working folder")
        }
        "chmod" if has(&["777", "0777", "a+rwx"]) => Some("lets every user change a file"),
        "chmod" | "chown" if recursive && has(&["/"]) => Some("changes every file on the machine"),
        "kill" if arguments().skip(1).any(|word| word == "-1") => Some("ends every process"),
        "nc" | "ncat" | "netcat" if has(&["-e", "-c", "--exec", "--sh-exec"]) => {
            Some("serves a shell over the network")
        }
        _ if SHELLS.contains(&name) || name == "eval" => {
            let is_script_flag = |word: &str| {
                !word.starts_with("--") && word.starts_with('-') && word.ends_with('c')
            };
            let script = if name == "eval" {
                arguments().collect::<Vec<_>>().join(" ")
            } else {
                arguments()
                    .skip_while(|word| !is_script_flag(word))
                    .nth(1)?
                    .to_owned()
            };
            harm_of_line(&script, depth + 1)
        }
        _ => None,
    }
}

fn is_disk(path: &str) -> bool {
    let disks = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "mapper/"];
    path.strip_prefix("/dev/")
        .is_some_and(|device| disks.iter().any(|disk| device.starts_with(disk)))
}

/// The name of the program that a simple command runs, and its arguments.
fn split_program(words: &[String]) -> (&str, &[String]) {
    let leads = |word: &String| {
        PREFIXES.contains(&program_name(word))
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            || word
                .split_once('=')
                .is_some_and(|(name, _)| is_env_name(name))
    };
    let is_lookup = matches!(words, [command, flag, ..] if command == "command" && flag.eq_ignore_ascii_case("-v"));
    let redirects = |at: usize| matches!(words[at].as_str(), ">" | "<");
    let is_program =
        |&at: &usize| !leads(&words[at]) && !redirects(at) && !redirects(at.saturating_sub(1));
    match (0..words.len()).find(is_program) {
        Some(start) if !is_lookup => (program_name(&words[start]), &words[start + 1..]),
        _ => ("", &[]),
    }
}
