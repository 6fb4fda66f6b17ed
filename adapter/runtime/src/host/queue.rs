//! Keeps offered calls waiting while too many of their kind are under way.

use std::collections::VecDeque;

use holdpoint_engine::{JobId, Offer};
use holdpoint_protocol::call::Impact;

/// The most calls that are under way at once.
const MAX_CALLS: usize = 512;

/// The most of them that are processes, each of which holds several file descriptors.
const MAX_COMMANDS: usize = 64;

#[derive(Default)]
pub(super) struct Queue {
    offered: VecDeque<JobId>,
    running: usize,
    commands: Lane,
    models: Lane,
}

/// Calls of one kind, of which only so many run at once.
#[derive(Default)]
struct Lane {
    running: usize,
    width: usize,
    waiting: VecDeque<JobId>,
}

impl Queue {
    pub(super) fn push(&mut self, job: JobId) {
        self.offered.push_back(job);
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = JobId> {
        let lanes = self.commands.waiting.iter().chain(&self.models.waiting);
        self.offered.iter().chain(lanes).copied()
    }

    /// The next call that may have room.
    pub(super) fn pop(&mut self) -> Option<JobId> {
        if self.running == MAX_CALLS {
            return None;
        }
        let lanes = [&mut self.commands, &mut self.models].into_iter();
        let waited = lanes
            .filter(|lane| lane.running < lane.width)
            .find_map(|lane| lane.waiting.pop_front());
        waited.or_else(|| self.offered.pop_front())
    }

    /// If it has none, the job waits here until it may.
    pub(super) fn has_room_for(&mut self, job: JobId, offer: &Offer) -> bool {
        let Some(lane) = self.lane(offer) else {
            return true;
        };
        lane.width = if offer.is_command {
            MAX_COMMANDS
        } else {
            offer.affordable.max(1)
        };
        let has_room = lane.running < lane.width;
        if !has_room {
            lane.waiting.push_back(job);
        }
        has_room
    }

    pub(super) fn started(&mut self, offer: &Offer) {
        self.running += 1;
        if let Some(lane) = self.lane(offer) {
            lane.running += 1;
        }
    }

    pub(super) fn ended(&mut self, offer: &Offer) {
        self.running -= 1;
        if let Some(lane) = self.lane(offer) {
            lane.running -= 1;
        }
    }

    fn lane(&mut self, offer: &Offer) -> Option<&mut Lane> {
        match offer.impact {
            _ if offer.is_command => Some(&mut self.commands),
            Impact::Model => Some(&mut self.models),
            _ => None,
        }
    }
}
