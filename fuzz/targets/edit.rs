//! A tree that reuses an earlier version's equals the one that a fresh parse gives.

#![no_main]

use holdpoint_language::yaml::{parse, reparse};

/// Cuts the input into pieces. Each version of the text leaves out one of them.
const CUT: char = '\u{1}';

libfuzzer_sys::fuzz_target!(|input: &str| {
    let pieces: Vec<_> = input.splitn(8, CUT).collect();
    let (mut earlier, _) = parse(pieces.concat());
    // Neighbouring pieces make one edit, and pieces that lie apart make two at once.
    for left_out in (1..pieces.len()).chain([1]).filter(|&at| at < pieces.len()) {
        let text = pieces[..left_out].concat() + &pieces[left_out + 1..].concat();
        let reused = reparse(text.as_str().into(), Some(&earlier));
        assert_eq!(reused, parse(text));
        (earlier, _) = reused;
    }
});
