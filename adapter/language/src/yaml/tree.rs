//! The tree: every node in one vector, parents before their children.

use std::sync::Arc;

use serde_json::Value;

use crate::{Name, Span};

/// A parsed text. Scalars are ranges of it wherever they can be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    pub(super) text: Arc<str>,
    /// What the parser was given: the text, with spaces for the parts that do not parse.
    pub(super) input: Arc<str>,
    /// The first place at which the parser found a fault. No node past it can be reused.
    pub(super) unsound_from: Option<usize>,
    pub(super) slots: Vec<Slot>,
    /// The values of scalars that differ from their source, end to end.
    pub(super) decoded: String,
    pub(super) damage: Vec<Span>,
}

/// What a node holds, by YAML 1.2's core schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Integer,
    Float,
    String,
    List,
    Map,
}

/// How a node was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A scalar under `|`.
    Literal,
    /// A scalar under `>`.
    Folded,
    /// A collection laid out by indentation.
    Block,
    /// A collection in brackets or braces.
    Flow,
}

/// Offsets fit in 32 bits, which halves the tree, because a document has a size limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub(super) span: [u32; 2],
    /// A scalar's value, as a range of the text or of `decoded`.
    pub(super) value: [u32; 2],
    /// How many slots the node and its descendants take.
    pub(super) size: u32,
    pub(super) is_decoded: bool,
    pub(super) is_block_key: bool,
    pub(super) kind: Kind,
    pub(super) style: Style,
}

/// A handle on one node.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) document: &'a Document,
    pub(super) index: usize,
}

/// A key of a map with its value. A missing value is a null with an empty span.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl Document {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn shared_text(&self) -> Arc<str> {
        Arc::clone(&self.text)
    }

    /// The parts of the text that the tree does not account for, because they did not parse.
    pub fn damage(&self) -> &[Span] {
        &self.damage
    }

    /// The top node, unless the text holds none.
    pub fn root(&self) -> Option<Node<'_>> {
        self.node(0)
    }

    /// The node whose [`Node::id`] is `index`.
    pub fn node(&self, index: usize) -> Option<Node<'_>> {
        let document = self;
        (index < self.slots.len()).then_some(Node { document, index })
    }

    /// Every node, parents before their children.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        let document = self;
        (0..self.slots.len()).map(move |index| Node { document, index })
    }

    /// The nodes that touch `offset`, from the root inwards.
    pub fn nodes_at(&self, offset: usize) -> Vec<Node<'_>> {
        let touches = |node: &Node| node.span().touches(offset);
        let root = self.root().filter(touches);
        std::iter::successors(root, |node| node.children().find(touches)).collect()
    }
}

impl<'a> Node<'a> {
    pub(super) fn slot(self) -> &'a Slot {
        &self.document.slots[self.index]
    }

    pub fn id(self) -> usize {
        self.index
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    pub fn kind(self) -> Kind {
        self.slot().kind
    }

    pub fn style(self) -> Style {
        self.slot().style
    }

    /// Everything that was written for the node, with its quotes or brackets.
    pub fn span(self) -> Span {
        let [start, end] = self.slot().span;
        Span::new(start as usize, end as usize)
    }

    /// The value of a scalar of any kind, as text. Empty for a collection.
    #[inline]
    pub fn text(self) -> &'a str {
        let slot = self.slot();
        let store: &str = if slot.is_decoded {
            &self.document.decoded
        } else {
            &self.document.text
        };
        &store[slot.value[0] as usize..slot.value[1] as usize]
    }

    /// The length of [`Self::text`], which tells most keys apart without reading them.
    pub(super) fn length(self) -> usize {
        let [start, end] = self.slot().value;
        (end - start) as usize
    }

    /// A scalar's text with the span of that text, which leaves out any quotes.
    pub fn name(self) -> Name {
        let slot = self.slot();
        let [start, end] = if slot.is_decoded {
            slot.span
        } else {
            slot.value
        };
        let span = Span::new(start as usize, end as usize);
        Name::new(self.text().to_owned(), span)
    }

    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.text().eq_ignore_ascii_case("true"))
    }

    /// A whole number that is not negative.
    pub fn as_u64(self) -> Option<u64> {
        (self.kind() == Kind::Integer).then(|| number(self.text()).as_u64())?
    }

    /// The items of a list, or a map's keys and values in turn.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        let Self { document, index } = self;
        let end = index + self.slot().size as usize;
        let within = move |index| (index < end).then_some(Node { document, index });
        let mut next = index + 1;
        std::iter::from_fn(move || {
            let child = within(next)?;
            next += child.slot().size as usize;
            Some(child)
        })
    }

    /// The items of a list. Any other node has none.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        let is_list = self.kind() == Kind::List;
        self.children().take_while(move |_| is_list)
    }

    /// The entries of a map, in source order. Any other node has none.
    pub fn entries(self) -> impl Iterator<Item = Entry<'a>> + Clone + use<'a> {
        let is_map = self.kind() == Kind::Map;
        let mut children = self.children().take_while(move |_| is_map);
        std::iter::from_fn(move || {
            let (key, value) = (children.next()?, children.next()?);
            Some(Entry { key, value })
        })
    }

    pub fn entry(self, key: &str) -> Option<Entry<'a>> {
        let is_key = |node: Node| node.length() == key.len() && node.text() == key;
        self.entries().find(|entry| is_key(entry.key))
    }

    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entry(key).map(|entry| entry.value)
    }

    /// The node as JSON, with no trace of layout or comments.
    pub fn to_json(self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => self.as_bool().into(),
            Kind::Integer | Kind::Float => number(self.text()),
            Kind::String => self.text().into(),
            Kind::List => self.items().map(Node::to_json).collect(),
            Kind::Map => {
                let pair = |entry: Entry<'a>| (entry.key.text(), entry.value.to_json());
                self.entries().map(pair).collect()
            }
        }
    }
}

impl Entry<'_> {
    /// From the key to the end of the value.
    pub fn span(self) -> Span {
        self.key.span().to(self.value.span())
    }
}

impl Kind {
    /// The kind as a sentence would name it.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool => "a boolean",
            Self::Integer | Self::Float => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

/// Null for what JSON cannot hold, which the profile refuses.
pub(super) fn number(text: &str) -> Value {
    let in_base = |prefix, base| u64::from_str_radix(text.strip_prefix(prefix)?, base).ok();
    let whole = text.parse::<i64>().ok().map(Value::from);
    whole
        .or_else(|| text.parse::<u64>().ok().map(Value::from))
        .or_else(|| in_base("0x", 16).or(in_base("0o", 8)).map(Value::from))
        .unwrap_or_else(|| text.parse::<f64>().ok().into())
}
