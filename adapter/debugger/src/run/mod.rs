//! The run being debugged: its timeline, its program, and what feeds them.

mod earlier;
mod feed;
mod sources;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use holdpoint_protocol::Digest;
use holdpoint_protocol::approval::Gate;
use holdpoint_protocol::journal::Event;
use holdpoint_protocol::reply::Reply;
use holdpoint_runtime::Host;
use holdpoint_store::journal::Journals;

pub(crate) use self::feed::Feed;
pub(crate) use self::sources::foreign_workflow;
use crate::Error;
use crate::inspect::{Memo, Spot};
use crate::point::Point;
use crate::program::Program;
use crate::timeline::Timeline;

#[derive(Default)]
pub(crate) struct Run {
    pub(crate) driver: Driver,
    /// The run's newest journal.
    pub(crate) timeline: Timeline,
    pub(crate) program: Program,
    pub(crate) memo: Memo,
    /// Tickets that were answered here. The journal may take a moment to say so.
    pub(crate) answered: HashSet<Digest>,
    /// The journals that the cursor has gone back through. It is in the last of them.
    earlier: Vec<Self>,
}

/// Where the frames come from.
#[derive(Default)]
pub(crate) enum Driver {
    #[default]
    None,
    /// This process holds the run.
    Live(Box<Host>),
    /// A journal that was read whole.
    Replay(PathBuf),
    /// Another process holds the run.
    Followed(Box<Feed>),
}

impl Run {
    pub(crate) fn replay(journals: Journals<'_>, path: PathBuf) -> Result<Self, Error> {
        let mut run = Self::default();
        for frame in journals.read(&path).map_err(Reply::from)?.frames {
            run.record(frame.event);
        }
        run.driver = Driver::Replay(path);
        Ok(run)
    }

    pub(crate) fn record(&mut self, event: Event) {
        match (&event, &self.driver) {
            (Event::WorkflowStarted(_), _) => {
                self.timeline = Timeline::default();
                self.memo = Memo::default();
            }
            (Event::Sources(recorded), driver) => {
                let workflow = match driver {
                    Driver::Live(host) => Some(host.checked().workflow.clone()),
                    _ => sources::recorded_workflow(&recorded.files),
                };
                if let Some((workflow, provenance)) = workflow.zip(self.timeline.provenance()) {
                    self.program.load(&workflow, &provenance.root);
                }
            }
            _ => {}
        }
        self.timeline.push(event);
    }

    pub(crate) fn spot(&self, point: &Point) -> Spot<'_> {
        Spot::new(self.at(point), point)
    }

    pub(crate) fn name(&self) -> &str {
        &self.program.workflow().name
    }

    pub(crate) fn journal(&self) -> Option<&Path> {
        match &self.driver {
            Driver::None => None,
            Driver::Live(host) => Some(host.trace()),
            Driver::Replay(journal) => Some(journal),
            Driver::Followed(feed) => feed.journal(),
        }
    }

    pub(crate) fn host(&self) -> Option<&Host> {
        match &self.driver {
            Driver::Live(host) => Some(host),
            _ => None,
        }
    }

    pub(crate) fn host_mut(&mut self) -> Result<&mut Host, Error> {
        match &mut self.driver {
            Driver::Live(host) => Ok(host),
            Driver::None => Err(Error::NoRun),
            Driver::Replay(_) | Driver::Followed(_) => Err(Error::NotLive),
        }
    }

    /// Takes in an answer given elsewhere now, so that going on does not stop at its gate again.
    pub(crate) fn look_for_answers(&mut self) {
        match &mut self.driver {
            Driver::Live(host) => _ = host.adopt_claims(),
            // The next poll meets the same error, and reports it.
            Driver::Followed(feed) => drop(feed.read_journal()),
            Driver::Replay(_) | Driver::None => {}
        }
    }

    /// The gates that can be answered from here, oldest first.
    pub(crate) fn gates(&self) -> impl Iterator<Item = &Gate> {
        let waiting = self.timeline.waiting_gates();
        waiting.filter(|gate| self.takes_answer(gate))
    }

    /// The gate that showed `ticket`, if it can be answered from here.
    pub(crate) fn gate(&self, ticket: &Digest) -> Option<&Gate> {
        let waiting = self.timeline.waiting_gate(ticket);
        waiting.filter(|gate| self.takes_answer(gate))
    }

    fn takes_answer(&self, gate: &Gate) -> bool {
        matches!(self.driver, Driver::Live(_) | Driver::Followed(_))
            && !self.answered.contains(&gate.digest)
    }
}
