//! Builds a tree from an earlier one, and runs the parser only where the two texts differ.
//!
//! Just after a key that starts its line, with nothing but block maps around it, all that the parser
//! remembers is the column of each of those maps. So it can be started at such a landmark, and once
//! it reaches one whose columns the earlier tree shares, equal text is bound to give equal nodes.
//! Wherever that cannot be shown the parser simply goes on, to the end if need be.

use super::build::{Builder, Excerpt, narrow};
use super::tree::Slot;
use super::{Document, Kind};
use crate::edit::{common_prefix, common_suffix, line_at};

/// A place in the earlier tree: just after a key, or by default before anything.
#[derive(Default)]
struct Landmark {
    /// The slots of the maps around the key, outermost first.
    maps: Vec<usize>,
    /// How many slots lie behind.
    slots: usize,
    offset: usize,
}

/// Fills `builder` just as parsing all of its input would.
pub(super) fn build(builder: &mut Builder, earlier: &Document) {
    let text = &builder.document.text;
    let edit_end = line_at(text, text.len() - common_suffix(text, &earlier.text)).end;
    let mut meeting = Some(Landmark::default());
    while let Some(from) = meeting {
        let Some(change) = next_change(builder, earlier, &from) else {
            return copy(builder, earlier, &from, &Landmark::end_of(earlier));
        };
        // The parser reads a key's colon before it gives out the key, so all of its line must stand.
        let to = Landmark::last(earlier, line_at(&earlier.text, change).start);
        if to.slots > from.slots {
            copy(builder, earlier, &from, &to);
        }
        meeting = parse_to_meeting(builder, earlier, edit_end);
    }
}

/// The first offset past `from` at which the earlier tree may not hold for the new text.
fn next_change(builder: &Builder, earlier: &Document, from: &Landmark) -> Option<usize> {
    let differs = |old: &str, new: &str| {
        let (old, new) = (&old[from.offset..], &new[builder.parsed_to..]);
        let common = common_prefix(old, new);
        (common < old.len().max(new.len())).then_some(from.offset + common)
    };
    let changes = [
        differs(&earlier.text, &builder.document.text),
        differs(&earlier.input, &builder.document.input),
        earlier.unsound_from,
    ];
    changes.into_iter().flatten().min()
}

/// Takes over the nodes between two landmarks, the first of which matches the builder's place.
fn copy(builder: &mut Builder, earlier: &Document, from: &Landmark, to: &Landmark) {
    let Builder {
        document,
        open,
        parsed_to,
        ..
    } = builder;
    let (first_slot, first_offset) = (document.slots.len(), *parsed_to);
    let moved = |slot: usize| slot - from.slots + first_slot;
    let shifted = |offset: u32| narrow(offset as usize - from.offset + first_offset);
    // These end as they did before. Any that is still open at `to` is closed again later.
    for (&own, &theirs) in open.iter().zip(&from.maps) {
        let Slot { size, span, .. } = earlier.slots[theirs];
        document.slots[own].size = narrow(moved(theirs + size as usize) - own);
        document.slots[own].span[1] = shifted(span[1]);
    }
    let decoded = &mut document.decoded;
    let copies = earlier.slots[from.slots..to.slots].iter().map(|slot| {
        let value = match slot.kind {
            Kind::List | Kind::Map => slot.value,
            _ if slot.is_decoded => {
                let (start, [old_start, old_end]) = (decoded.len(), slot.value);
                decoded.push_str(&earlier.decoded[old_start as usize..old_end as usize]);
                [start, decoded.len()].map(narrow)
            }
            _ => slot.value.map(shifted),
        };
        let span = slot.span.map(shifted);
        Slot {
            span,
            value,
            ..*slot
        }
    });
    document.slots.extend(copies);
    let kept = to.maps.partition_point(|&map| map < from.slots);
    open.truncate(kept);
    open.extend(to.maps[kept..].iter().map(|&map| moved(map)));
    *parsed_to = to.offset - from.offset + first_offset;
}

/// Parses on from the builder's place, until the parser is in step with the earlier tree again.
fn parse_to_meeting(
    builder: &mut Builder,
    earlier: &Document,
    edit_end: usize,
) -> Option<Landmark> {
    let excerpt = excerpt(builder);
    // A try walks the tree, and one that fails would fail for the key's siblings too.
    let mut depth_tried = usize::MAX;
    builder.parse(&excerpt, |builder| {
        if builder.parsed_to <= edit_end || builder.open.len() >= depth_tried {
            return None;
        }
        depth_tried = builder.open.len();
        Landmark::matching(builder, earlier)
    })
}

/// The rest of the input, under one stand-in key for each map that the builder's key is nested in.
fn excerpt(builder: &Builder) -> Excerpt {
    let Document { input, slots, .. } = &builder.document;
    let Some(columns) = columns(&builder.document, &builder.open, slots.len()) else {
        return Excerpt::whole(input);
    };
    let start = line_at(input, builder.parsed_to).start;
    let outer = columns[..columns.len() - 1].iter();
    let lead: String = outer.map(|&column| " ".repeat(column) + "k:\n").collect();
    Excerpt {
        yaml: [&lead, &input[start..]].concat().into(),
        shift: start.cast_signed() - lead.len().cast_signed(),
        // The stream and the document start, and then each map does and has a key.
        known_events: 2 + 2 * columns.len(),
    }
}

/// The column of each of `maps`, if the place after the first `slots` slots is a landmark.
fn columns(document: &Document, maps: &[usize], slots: usize) -> Option<Vec<usize>> {
    let values = maps.get(1..)?.iter().copied().chain([slots]);
    values.map(|value| column(document, value - 1)).collect()
}

/// The column of the node in this slot, if it is a key that starts its line.
fn column(document: &Document, slot: usize) -> Option<usize> {
    let key = document.slots[slot];
    let before = &document.input[..key.span[0] as usize];
    let above = before.trim_end_matches(' ');
    let starts_line = above.is_empty() || above.ends_with(['\r', '\n']);
    (key.is_block_key && starts_line).then_some(before.len() - above.len())
}

impl Landmark {
    fn end_of(document: &Document) -> Self {
        Self {
            maps: Vec::new(),
            slots: document.slots.len(),
            offset: document.text.len(),
        }
    }

    /// The last one that is no further than `offset`.
    fn last(document: &Document, offset: usize) -> Self {
        let mut last = Self::default();
        let mut inner = document.root();
        while let Some(map) = inner {
            let passed = map.entries().take_while(|it| it.key.span().end <= offset);
            let entry = passed.last();
            let Some(entry) = entry.filter(|it| column(document, it.key.id()).is_some()) else {
                break;
            };
            last.maps.push(map.id());
            (last.slots, last.offset) = (entry.value.id(), entry.key.span().end);
            inner = Some(entry.value);
        }
        last
    }

    /// The one that is as far from its text's end as the builder is, if the two have equal columns.
    fn matching(builder: &Builder, earlier: &Document) -> Option<Self> {
        let document = &builder.document;
        let offset = earlier.text.len() + builder.parsed_to - document.text.len();
        if earlier
            .unsound_from
            .is_some_and(|unsound| unsound <= offset)
        {
            return None;
        }
        let own = columns(document, &builder.open, document.slots.len())?;
        let found = Self::last(earlier, offset);
        let theirs = columns(earlier, &found.maps, found.slots)?;
        (found.offset == offset && theirs == own).then_some(found)
    }
}

#[cfg(test)]
mod tests;
