//! Reuse changes nothing but the work: each tree equals the one that a fresh parse gives.

use std::fmt::Write;
use std::sync::Arc;

use crate::yaml::build::attempt;
use crate::yaml::{Kind, parse, reparse};

const SAMPLE: &str = r#"# A comment
nika: sample
"quoted key": { a: [1, 'b'], c: "d\te" }
empty:
tasks:
  first:
    with:
      page: ${{ tasks.page.output }} # why
      text: |
        one: é

          two
      folded: >-
        three
        four
    list:
    - a: 1
      b:
        c: 2
    -
    - [x,
       y: z]

  second:
    plain: goes
      on
    'it''s': "also
      goes: on"
    ? explicit
    : key:
        deep: !!str 1
    last:
  third: {}
outputs:
   odd:
    indent: ~
"#;

#[rustfmt::skip]
const PIECES: [&str; 48] = [
    "", "", "a", "b: ", "k: v\n", "\n", "\n", "\nk:", "\n k:", "\n  k:", "\n    k: 1", "\n      k: v", "é", "🦋", ":", "- ",
    "\r\n", "\r", " ", "  ", "\t", "\"", "'", "\\", "\\n", "[", "]", "{", "}", ",", "|", "|+\n", ">2\n", " #", "&a ", "*a",
    "!!str ", "!x ", "? ", "\n---\n", "\n...\n", "%TAG !! x\n---\n", "%YAML 1.2\n---\n", "~", "1", "\u{feff}", "\u{85}", "\0",
];

/// Types, deletes, or moves a few lines, as people do.
fn edit(text: &mut String, random: &mut fastrand::Rng) {
    let mut place = |most: usize| {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        start..text.floor_char_boundary(start + random.usize(..=most))
    };
    let line = |offset| crate::edit::line_at(text, offset).start;
    let (few, many) = (place(3), place(120));
    let (lines, line) = (line(many.start)..line(many.end), line(few.start));
    let piece = random.choice(PIECES).unwrap();
    match random.u8(..8) {
        0 => text.replace_range(lines, ""),
        1 => text.insert_str(line, &text.clone()[lines]),
        2 => text.replace_range(lines.clone(), &text[lines].replace('\n', "\n  ")),
        3 => text.insert_str(line, piece),
        _ => text.replace_range(few, piece),
    }
}

#[test]
fn any_edits_give_the_tree_and_findings_of_a_fresh_parse() {
    let seeds = std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut versions =
            vec![SAMPLE.replace('\n', ["\n", "\n", "\r\n", "\r"][random.usize(..4)])];
        let (mut earlier, _) = parse(versions[0].as_str());
        for _ in 0..10 {
            // Starting from any version mends faults too, and changes several places at once.
            let mut text = random.choice(&versions).unwrap().clone();
            edit(&mut text, &mut random);
            let reused = reparse(text.as_str().into(), Some(&earlier));
            assert_eq!(reused, parse(text.as_str()), "seed {seed}: {earlier:?}");
            // A fresh parse reuses its own failed attempts, so the last word is one plain pass.
            let plain = attempt(&reused.0.text, Arc::clone(&reused.0.input), None);
            assert_eq!(reused.0.slots, plain.document.slots, "seed {seed}");
            earlier = reused.0;
            versions.push(text);
        }
    }
}

/// How many of the values in `new` are parsed again, rather than taken from the tree of `old`.
fn parsed_again(old: &str, new: &str) -> usize {
    let (mut earlier, _) = parse(old);
    for slot in &mut earlier.slots {
        if slot.kind == Kind::Integer {
            slot.kind = Kind::Float;
        }
    }
    let document = reparse(new.into(), Some(&earlier)).0;
    let nodes = document.nodes();
    nodes.filter(|node| node.kind() == Kind::Integer).count()
}

#[test]
fn an_edit_anywhere_costs_only_the_lines_around_it() {
    let mut sound = "tasks:\n".to_owned();
    for index in 0..50 {
        writeln!(sound, "  t{index}:\n    a:\n      b: 1\n    c: 2").unwrap();
    }
    let broken_at = |task| sound.replace(task, &format!("{task}\n    half"));
    for old in [sound.clone(), broken_at("t5:"), broken_at("t45:")] {
        for task in ["  t0:\n", "  t25:\n", "  t49:\n"] {
            for typed in [
                "    k: v\n",
                "    k\n",
                "    k: \"v\n",
                "  new:\n",
                "top:\n",
            ] {
                let new = old.replace(task, &[typed, task].concat());
                assert!(parsed_again(&old, &new) <= 4, "{new}");
                assert!(parsed_again(&new, &old) <= 4, "{new}");
            }
        }
    }
}
