//! The numbers by which an editor names frames and variables.
//!
//! Invariant: no number is used twice, so a stale one can only fail.

use std::collections::HashMap;
use std::ops::Range;

use crate::Error;
use crate::console::Focus;
use crate::inspect::{StackFrame, Variable};
use crate::point::Point;

#[derive(Default)]
pub(super) struct Handles {
    frames: Table<StackFrame>,
    /// Each thread's frames, which keep their ids for as long as the stop lasts.
    stacks: HashMap<usize, Range<i64>>,
    variables: Table<Handle>,
}

pub(super) struct Handle {
    pub(super) point: Point,
    pub(super) variable: Variable,
    /// An override came after its value was read.
    pub(super) is_outdated: bool,
}

struct Table<T> {
    /// How many numbers earlier stops used up.
    retired: i64,
    entries: Vec<T>,
}

impl Handles {
    pub(super) fn clear(&mut self) {
        self.frames.clear();
        self.stacks.clear();
        self.variables.clear();
    }

    pub(super) fn outdate(&mut self) {
        for handle in &mut self.variables.entries {
            handle.is_outdated = handle.variable.is_snapshot();
        }
    }

    /// The ids of a thread's frames, which `stack` makes the first time.
    pub(super) fn stack(
        &mut self,
        thread: usize,
        stack: impl FnOnce() -> Vec<StackFrame>,
    ) -> Range<i64> {
        let frames = &mut self.frames;
        let ids = self.stacks.entry(thread).or_insert_with(|| {
            let first = frames.next_id();
            frames.entries.extend(stack());
            first..frames.next_id()
        });
        ids.clone()
    }

    pub(super) fn frame(&mut self, id: i64) -> Result<&StackFrame, Error> {
        self.frames
            .get(id)
            .map(|frame| &*frame)
            .ok_or(Error::Stale("frame"))
    }

    /// A frame, with the innermost one of its stack.
    pub(super) fn focus(&mut self, id: i64) -> Result<Focus, Error> {
        let stack = self.stacks.values().find(|ids| ids.contains(&id));
        let innermost = stack.ok_or(Error::Stale("frame"))?.start;
        Ok(Focus {
            frame: self.frame(id)?.point.clone(),
            thread: self.frame(innermost)?.point.clone(),
        })
    }

    pub(super) fn add(&mut self, point: &Point, variable: Variable) -> i64 {
        let id = self.variables.next_id();
        self.variables.entries.push(Handle {
            point: point.clone(),
            variable,
            is_outdated: false,
        });
        id
    }

    pub(super) fn variable(&mut self, id: i64) -> Result<&mut Handle, Error> {
        self.variables.get(id).ok_or(Error::Stale("variable"))
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            retired: 0,
            entries: Vec::new(),
        }
    }
}

impl<T> Table<T> {
    fn next_id(&self) -> i64 {
        self.retired + super::requests::number(self.entries.len()) + 1
    }

    fn get(&mut self, id: i64) -> Option<&mut T> {
        let index = id.checked_sub(self.retired + 1)?;
        self.entries.get_mut(usize::try_from(index).ok()?)
    }

    fn clear(&mut self) {
        self.retired = self.next_id() - 1;
        self.entries.clear();
    }
}
