//! Turns the parser's events into a tree, up to the first syntax error.

use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Marker, Options, Parser, ScalarStyle, StructureStyle, Tag};

use super::tree::Slot;
use super::{Document, Kind, MAX_DEPTH, Style, profile, reuse};
use crate::{Diagnostic, Span};

/// The tree of as much as parsed.
pub(super) struct Attempt {
    pub(super) document: Document,
    pub(super) findings: Vec<Diagnostic>,
    pub(super) error: Option<SyntaxError>,
}

pub(super) struct SyntaxError {
    pub(super) message: String,
    pub(super) at: usize,
    /// The end of the last thing that parsed.
    pub(super) parsed_to: usize,
    /// The start of the outermost bracket that is still open.
    pub(super) open_flow: Option<usize>,
}

/// Parses `input`, which is `text` with some parts perhaps turned to spaces. The tree of any
/// `earlier` text only saves work.
pub(super) fn attempt(text: &Arc<str>, input: Arc<str>, earlier: Option<&Document>) -> Attempt {
    // This directive changes what a tag means far from where it stands.
    let redefines_tags = memchr::memmem::find(input.as_bytes(), b"%TAG").is_some();
    let mut builder = Builder {
        document: Document {
            text: Arc::clone(text),
            input,
            slots: Vec::with_capacity(text.len() / 8),
            ..Document::default()
        },
        findings: Vec::new(),
        error: None,
        open: Vec::new(),
        parsed_to: 0,
        shift: 0,
    };
    if let Some(earlier) = earlier.filter(|_| !redefines_tags) {
        reuse::build(&mut builder, earlier);
    } else {
        builder.parse(&Excerpt::whole(&builder.document.input), |_| None::<()>);
    }
    while !builder.open.is_empty() {
        builder.close(None);
    }
    let faults = builder.findings.iter().map(|finding| finding.span.start);
    let error = builder.error.as_ref().map(|error| error.parsed_to);
    builder.document.unsound_from = faults.chain(error).chain(redefines_tags.then_some(0)).min();
    Attempt {
        document: builder.document,
        findings: builder.findings,
        error: builder.error,
    }
}

/// What the parser is given: the input, or the end of it after a lead-in.
pub(super) struct Excerpt {
    pub(super) yaml: Arc<str>,
    /// What to add to an offset in it to get one in the input.
    pub(super) shift: isize,
    /// How many of its first events the tree already holds.
    pub(super) known_events: usize,
}

impl Excerpt {
    pub(super) fn whole(input: &Arc<str>) -> Self {
        Self {
            yaml: Arc::clone(input),
            shift: 0,
            known_events: 0,
        }
    }
}

pub(super) struct Builder {
    pub(super) document: Document,
    findings: Vec<Diagnostic>,
    error: Option<SyntaxError>,
    /// The slots of the collections that have not ended, outermost first.
    pub(super) open: Vec<usize>,
    pub(super) parsed_to: usize,
    /// That of the excerpt being parsed.
    shift: isize,
}

impl Builder {
    /// Parses to the end or to an error, unless `pause` gives a reason to stop after a block's key.
    pub(super) fn parse<T>(
        &mut self,
        excerpt: &Excerpt,
        mut pause: impl FnMut(&Self) -> Option<T>,
    ) -> Option<T> {
        let mut options = Options::default();
        options.emit_anchor_events = true;
        options.emit_unresolved_aliases = true;
        self.shift = excerpt.shift;
        let mut known_events = excerpt.known_events;
        for event in Parser::new_from_str_with_options(&excerpt.yaml, options) {
            match &event {
                Ok(_) if known_events > 0 => known_events -= 1,
                Ok((event, marks)) => {
                    if !self.take(event, marks) {
                        break;
                    }
                    if is_block_key(event, marks)
                        && let Some(reason) = pause(self)
                    {
                        return Some(reason);
                    }
                }
                // The scanner reads ahead of the events, and so may meet its own limit before ours.
                Err(scan) if *scan.kind() == ErrorKind::RecursionLimitExceeded => {
                    self.stop(profile::too_deep(Span::at(self.offset(scan.marker()))));
                    break;
                }
                Err(scan) => {
                    self.error = Some(self.syntax_error(scan));
                    break;
                }
            }
        }
        None
    }

    /// Whether to go on.
    fn take(&mut self, event: &Event<'_>, marks: &granit_parser::Span) -> bool {
        let start = self.offset(&marks.start);
        let span = Span::new(start, self.offset(&marks.end).max(start));
        let nests = matches!(
            event,
            Event::MappingStart { .. } | Event::SequenceStart { .. }
        );
        if nests && self.open.len() == MAX_DEPTH {
            return self.stop(profile::too_deep(span));
        }
        let tag = event.tag().and_then(|tag| self.core_kind(tag, marks, span));
        match event {
            Event::Scalar { value, style, .. } => {
                self.scalar(value, *style, tag, span).is_block_key = is_block_key(event, marks);
            }
            Event::MappingStart { style, .. } => self.begin(Kind::Map, *style, span),
            Event::SequenceStart { style, .. } => self.begin(Kind::List, *style, span),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(Some(span)),
            Event::Anchor { .. } => self.findings.push(profile::anchor(span)),
            Event::Alias { .. } | Event::UnresolvedAlias { .. } => {
                self.findings.push(profile::alias(span));
                self.document.damage.push(span);
                self.push(Kind::Null, Style::Plain, span, Span::at(span.start));
            }
            Event::DocumentStart { .. } if !self.document.slots.is_empty() => {
                return self.stop(profile::second_document(span));
            }
            _ => {}
        }
        true
    }

    fn stop(&mut self, finding: Diagnostic) -> bool {
        self.document
            .damage
            .push(Span::new(finding.span.start, self.document.text.len()));
        self.findings.push(finding);
        false
    }

    /// The kind that a tag of the core schema asks for. Any other tag is reported.
    fn core_kind(&mut self, tag: &Tag, marks: &granit_parser::Span, node: Span) -> Option<Kind> {
        match tag.core_suffix() {
            Some("str") => Some(Kind::String),
            Some("int") => Some(Kind::Integer),
            Some("float") => Some(Kind::Float),
            Some("bool") => Some(Kind::Bool),
            Some("null") => Some(Kind::Null),
            Some("map") => Some(Kind::Map),
            Some("seq") => Some(Kind::List),
            _ => {
                let written = marks.tag_span();
                let span =
                    written.map(|tag| Span::new(self.offset(&tag.start), self.offset(&tag.end)));
                self.findings
                    .push(profile::custom_tag(&tag.original(), span.unwrap_or(node)));
                None
            }
        }
    }

    fn scalar(
        &mut self,
        value: &str,
        style: ScalarStyle,
        tag: Option<Kind>,
        mut span: Span,
    ) -> &mut Slot {
        let style = match style {
            ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
            ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
            ScalarStyle::Literal { .. } => Style::Literal,
            ScalarStyle::Folded { .. } => Style::Folded,
            _ => Style::Plain,
        };
        let written = &self.document.text[span.range()];
        if style == Style::Plain && (value.is_empty() || value == "~" && written != "~") {
            return self.missing_value(tag);
        }
        let inner = match style {
            Style::SingleQuoted | Style::DoubleQuoted => {
                Span::new(span.start + 1, span.end.saturating_sub(1))
            }
            Style::Literal | Style::Folded => {
                span.end = span.start + written.trim_ascii_end().len();
                span
            }
            _ => span,
        };
        let kind = match tag {
            None if style == Style::Plain => profile::resolve(value),
            None | Some(Kind::String) => Kind::String,
            Some(tag) => profile::resolve_tagged(value, tag, span, &mut self.findings),
        };
        if self.document.text.get(inner.range()) == Some(value) {
            return self.push(kind, style, span, inner);
        }
        let start = self.document.decoded.len();
        self.document.decoded.push_str(value);
        let slot = self.push(kind, style, span, Span::new(start, start + value.len()));
        slot.is_decoded = true;
        slot
    }

    /// The parser puts a missing value at the next token. It belongs just after its `:` or `-`.
    fn missing_value(&mut self, tag: Option<Kind>) -> &mut Slot {
        let rest = &self.document.text[self.parsed_to..];
        let next = rest.trim_ascii_start();
        let gap = rest.len() - next.len();
        let span = Span::at(
            self.parsed_to
                + if next.starts_with([':', '-']) {
                    gap + 1
                } else {
                    0
                },
        );
        let kind = tag.filter(|&tag| tag == Kind::String).unwrap_or(Kind::Null);
        self.push(kind, Style::Plain, span, span)
    }

    fn begin(&mut self, kind: Kind, style: StructureStyle, span: Span) {
        let flow = style == StructureStyle::Flow;
        let style = if flow { Style::Flow } else { Style::Block };
        // The event of a list that is not indented under its key stands after the first dash.
        let before = &self.document.text[self.parsed_to.min(span.start)..span.start];
        let dash = before.trim_ascii_end().strip_suffix('-');
        let parent = self
            .open
            .last()
            .map(|&index| self.document.slots[index].kind);
        let start = match dash {
            Some(rest) if kind == Kind::List && !flow && parent == Some(Kind::Map) => {
                span.start - before.len() + rest.len()
            }
            _ => span.start,
        };
        self.open.push(self.document.slots.len());
        let end = if flow { span.end } else { start };
        self.push(kind, style, Span::new(start, end), Span::default());
    }

    fn close(&mut self, event: Option<Span>) {
        let Some(index) = self.open.pop() else { return };
        let size = narrow(self.document.slots.len() - index);
        let slot = &mut self.document.slots[index];
        let closer = if slot.kind == Kind::Map { '}' } else { ']' };
        let bracket = event.filter(|span| {
            slot.style == Style::Flow && self.document.text[span.range()].starts_with(closer)
        });
        if let Some(bracket) = bracket {
            self.parsed_to = self.parsed_to.max(bracket.start + 1);
        }
        slot.size = size;
        slot.span[1] = narrow(self.parsed_to);
    }

    fn push(&mut self, kind: Kind, style: Style, span: Span, value: Span) -> &mut Slot {
        self.parsed_to = self.parsed_to.max(span.end);
        self.document.slots.push_mut(Slot {
            span: [narrow(span.start), narrow(span.end)],
            value: [narrow(value.start), narrow(value.end)],
            size: 1,
            is_decoded: false,
            is_block_key: false,
            kind,
            style,
        })
    }

    fn syntax_error(&self, error: &granit_parser::ScanError) -> SyntaxError {
        let mut open = self.open.iter().map(|&index| &self.document.slots[index]);
        let flow = open.find(|slot| slot.style == Style::Flow);
        SyntaxError {
            message: error.info(),
            at: self.offset(error.marker()),
            parsed_to: self.parsed_to,
            open_flow: flow.map(|slot| slot.span[0] as usize),
        }
    }

    /// Spaces that stand for part of a character must not split it.
    fn offset(&self, marker: &Marker) -> usize {
        let in_input = |offset: usize| offset.saturating_add_signed(self.shift);
        let offset = marker.byte_offset().map_or(self.parsed_to, in_input);
        self.document.text.floor_char_boundary(offset)
    }
}

/// Whether this is a written scalar that keys a block map, with no `?`, tag or anchor before it.
fn is_block_key(event: &Event<'_>, marks: &granit_parser::Span) -> bool {
    marks.indent == Some(marks.start.col())
        && marks.start != marks.end
        && matches!(event, Event::Scalar { .. })
}

pub(super) fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}
