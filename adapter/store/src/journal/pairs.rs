//! Writes an object as the spec's list of `{key, value}`, with nothing built in between.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Appends the members of `object` to `to`, and says how deeply their values nest.
pub(super) fn write(object: &impl Serialize, to: &mut Vec<u8>) -> serde_json::Result<usize> {
    let mut deepest = 0;
    let pairs = Pairs {
        depth: 0,
        deepest: &mut deepest,
    };
    object.serialize(&mut Serializer::with_formatter(to, pairs))?;
    Ok(deepest)
}

/// Compact JSON, but for the punctuation of the outermost object.
struct Pairs<'a> {
    depth: usize,
    deepest: &'a mut usize,
}

impl Pairs<'_> {
    fn enter(&mut self) {
        *self.deepest = self.depth.max(*self.deepest);
        self.depth += 1;
    }

    fn pick(&self, outermost: &'static str, inner: &'static str) -> &'static [u8] {
        if self.depth == 1 { outermost } else { inner }.as_bytes()
    }
}

impl Formatter for Pairs<'_> {
    fn begin_array<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        self.enter();
        to.write_all(b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        self.depth -= 1;
        to.write_all(b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        self.enter();
        to.write_all(self.pick("[", "{"))
    }

    fn end_object<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        let end = self.pick("]", "}");
        self.depth -= 1;
        to.write_all(end)
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, to: &mut W, first: bool) -> io::Result<()> {
        if !first {
            to.write_all(b",")?;
        }
        to.write_all(self.pick(r#"{"key":"#, ""))
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(self.pick(r#","value":"#, ":"))
    }

    fn end_object_value<W: Write + ?Sized>(&mut self, to: &mut W) -> io::Result<()> {
        to.write_all(self.pick("}", ""))
    }
}
