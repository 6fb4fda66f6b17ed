//! Reads a journal line by line, checking its chain, also while another process writes it.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::journal::{Event, Frame, Prologue, TRACE_FORMAT};
use serde_json::json;

use super::chain::Chain;
use super::{Journals, MAX_JOURNAL_BYTES, MAX_LINE_BYTES, blob};
use crate::disk::Source;
use crate::error::During;
use crate::{Error, Flaw, Result, Store};

/// A whole journal, with a sound chain and a prologue.
#[derive(Clone, Debug)]
pub struct Journal {
    pub path: PathBuf,
    pub prologue: Prologue,
    /// Every frame, the prologue included.
    pub frames: Vec<Frame>,
    pub head: Digest,
    /// A crash cut the last line short. That line is not among the frames.
    pub is_torn: bool,
}

/// A frame, and the journal's own text for it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub frame: Frame,
    pub line: String,
    has_blobs: bool,
}

/// A cursor in a journal. After it reaches the end, asking again gives what was written since.
pub struct Reader {
    store: Store,
    path: PathBuf,
    source: Option<BufReader<Box<dyn Source>>>,
    chain: Chain,
    /// The line being read, or else the last one that was.
    text: Vec<u8>,
    position: Position,
    has_blobs: bool,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    InLine,
    /// The line was whole, and was given out before its newline arrived.
    BeforeNewline,
    AfterLine,
}

impl Journals<'_> {
    /// Reads a whole journal into memory.
    pub fn read(self, path: &Path) -> Result<Journal> {
        let mut reader = self.reader(path)?;
        let frames: Vec<_> = reader.by_ref().collect::<Result<_>>()?;
        let Some(Event::WorkflowStarted(prologue)) = frames.first().map(|f| &f.event) else {
            return Err(reader.unsound(Flaw::NoPrologue));
        };
        Ok(Journal {
            path: path.to_owned(),
            prologue: (**prologue).clone(),
            head: reader.head(),
            is_torn: reader.is_torn(),
            frames,
        })
    }

    /// Opens a journal that must exist.
    pub fn reader(self, path: &Path) -> Result<Reader> {
        let mut reader = self.follow(path);
        match reader.source()? {
            Some(_) => Ok(reader),
            None => Err(Error::NoJournal(path.to_owned())),
        }
    }

    /// Follows a journal that may have yet to be written.
    pub fn follow(self, path: &Path) -> Reader {
        Reader {
            store: self.store.clone(),
            path: path.to_owned(),
            source: None,
            chain: Chain::new(),
            text: Vec::new(),
            position: Position::InLine,
            has_blobs: false,
            bytes: 0,
        }
    }
}

impl Reader {
    /// The next frame, or `None` at the present end.
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        let Some(is_terminated) = self.fill()? else {
            return Ok(None);
        };
        let line = match self.chain.link(&self.text) {
            Ok(line) => line,
            Err(Flaw::Malformed { .. } | Flaw::Blank { .. }) if !is_terminated => return Ok(None),
            Err(flaw) => return Err(self.unsound(flaw)),
        };
        self.position = if is_terminated {
            Position::AfterLine
        } else {
            Position::BeforeNewline
        };
        self.has_blobs = line.fields.iter().any(|field| field.blob.is_some());
        let frame = blob::restore(line, &self.store, &self.path, self.chain.lines)?;
        match &frame.event {
            Event::WorkflowStarted(prologue) if prologue.trace_format > TRACE_FORMAT => {
                Err(self.unsound(Flaw::NewerFormat(prologue.trace_format)))
            }
            _ => Ok(Some(frame)),
        }
    }

    /// The next frame with its text, or `None` at the present end.
    pub fn next_entry(&mut self) -> Result<Option<Entry>> {
        Ok(self.next_frame()?.map(|frame| Entry {
            frame,
            line: String::from_utf8_lossy(&self.text).into_owned(),
            has_blobs: self.has_blobs,
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The hash of the last line that was read.
    pub fn head(&self) -> Digest {
        self.chain.head
    }

    /// How many frames have been read.
    pub fn frames(&self) -> u64 {
        self.chain.lines
    }

    /// Whether the present end is in the middle of a line.
    pub fn is_torn(&self) -> bool {
        self.position == Position::InLine && !self.text.is_empty()
    }

    pub(super) fn unsound(&self, flaw: Flaw) -> Error {
        let path = self.path.clone();
        Error::Unsound { path, flaw }
    }

    /// Reads on in the current line, and says whether its newline came. `None`: nothing is new.
    fn fill(&mut self) -> Result<Option<bool>> {
        self.source()?;
        let Some(source) = &mut self.source else {
            return Ok(None);
        };
        if self.position == Position::BeforeNewline {
            match source.fill_buf().during("read", &self.path)?.first() {
                None => return Ok(None),
                Some(b'\n') => source.consume(1),
                Some(_) => {}
            }
        }
        if self.position != Position::InLine {
            self.position = Position::InLine;
            self.text.clear();
        }
        let room = (MAX_LINE_BYTES + 1).saturating_sub(self.text.len());
        let read = source.take(room as u64).read_until(b'\n', &mut self.text);
        let read = read.during("read", &self.path)?;
        self.bytes += read as u64;
        let is_terminated = self.text.pop_if(|byte| *byte == b'\n').is_some();
        if self.text.len() > MAX_LINE_BYTES {
            let line = self.chain.lines + 1;
            return Err(self.unsound(Flaw::LineTooLong { line }));
        }
        if self.bytes > MAX_JOURNAL_BYTES {
            return Err(self.unsound(Flaw::TooLarge));
        }
        Ok((read > 0).then_some(is_terminated))
    }

    fn source(&mut self) -> Result<Option<&mut BufReader<Box<dyn Source>>>> {
        if self.source.is_none() {
            let source = self.store.files().open(&self.path)?;
            self.source = source.map(|source| BufReader::with_capacity(32 << 10, source));
        }
        Ok(self.source.as_mut())
    }
}

impl Iterator for Reader {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_frame().transpose()
    }
}

impl Entry {
    /// The line with its large values put back, for a reader that cannot see this disk.
    pub fn inlined(self) -> String {
        if !self.has_blobs {
            return self.line;
        }
        let mut line: serde_json::Value = serde_json::from_str(&self.line).unwrap_or_default();
        if let Some(fields) = line.get_mut("fields") {
            let pair = |(key, value)| json!({"key": key, "value": value});
            *fields = self.frame.event.fields().into_iter().map(pair).collect();
        }
        line.to_string()
    }
}
