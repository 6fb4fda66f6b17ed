//! What to stop at. A live run and a journal are judged by the same rules.

mod sight;
mod trigger;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use holdpoint_language::permits::whitelist_admits;
use holdpoint_protocol::Step;

pub(crate) use self::sight::{Filter, Sight};
pub(crate) use self::trigger::Options;
use self::trigger::{Reaction, Trigger};
use crate::inspect::Spot;
use crate::point::{Moment, Point};
use crate::program::{File, Program};
use crate::run::Run;

const MAX_BREAKPOINTS: usize = 4096;
/// Stands for the task of a pattern of tools, which any task may call.
const ANY_TASK: &str = "*";

pub(crate) struct Breakpoints {
    all: Vec<Breakpoint>,
    /// Places in `all` by task id, so that a step is judged only against its own breakpoints.
    by_task: HashMap<String, Vec<usize>>,
    made: u32,
    /// Present if a breakpoint has a hit count.
    tally: Option<Tally>,
    pub(crate) filters: BTreeSet<Filter>,
}

/// How far hits have been counted.
#[derive(Default)]
struct Tally {
    journal: Option<PathBuf>,
    until: Moment,
}

pub(crate) struct Breakpoint {
    pub(crate) id: u32,
    pub(crate) anchor: Anchor,
    pub(crate) options: Options,
    pub(crate) owner: Owner,
    trigger: Trigger,
}

/// What a breakpoint is set on.
#[derive(Clone, Debug)]
pub(crate) enum Anchor {
    /// A task of the file with this identity. A name outlasts the edits that move its line.
    Line { file: PathBuf, task: String },
    /// A task id in any workflow, a whole step, or a pattern of tools.
    Name(String),
    /// The settling of a step.
    Output(Step),
}

/// An editor replaces its own breakpoints set by set, and never sees the console's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Editor,
    Console,
}

/// One set of an editor's breakpoints.
#[derive(Clone, Copy)]
pub(crate) enum Set<'a> {
    Lines(&'a Path),
    Names,
    Outputs,
}

/// What the breakpoints make of one sight.
#[derive(Default)]
pub(crate) struct Verdict {
    /// What the first of `hits` is set on.
    pub(crate) anchor: Option<Anchor>,
    pub(crate) hits: Vec<u32>,
    pub(crate) filter: Option<Filter>,
    /// What logpoints and broken conditions have to say.
    pub(crate) messages: Vec<String>,
}

impl Default for Breakpoints {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            by_task: HashMap::new(),
            made: 0,
            tally: None,
            filters: BTreeSet::from([Filter::DEFAULT]),
        }
    }
}

impl Breakpoints {
    /// Returns the new breakpoint's id, or why there is none.
    pub(crate) fn add(
        &mut self,
        anchor: Anchor,
        options: Options,
        owner: Owner,
    ) -> Result<u32, String> {
        if self.all.len() == MAX_BREAKPOINTS {
            return Err(format!(
                "there may be at most {MAX_BREAKPOINTS} breakpoints"
            ));
        }
        let trigger = Trigger::parse(&options)?;
        self.made += 1;
        self.push(Breakpoint {
            id: self.made,
            anchor,
            options,
            owner,
            trigger,
        });
        Ok(self.made)
    }

    pub(crate) fn clear(&mut self, set: Set<'_>) {
        self.remove(|breakpoint| {
            breakpoint.owner == Owner::Editor
                && match (&breakpoint.anchor, set) {
                    (Anchor::Line { file, .. }, Set::Lines(cleared)) => file == cleared,
                    (Anchor::Name(_), Set::Names) | (Anchor::Output(_), Set::Outputs) => true,
                    _ => false,
                }
        });
    }

    /// Returns those that were removed.
    pub(crate) fn remove(&mut self, unwanted: impl Fn(&Breakpoint) -> bool) -> Vec<Breakpoint> {
        let (removed, kept) = self.all.drain(..).partition(unwanted);
        self.by_task.clear();
        self.tally = None;
        for breakpoint in kept {
            self.push(breakpoint);
        }
        removed
    }

    fn push(&mut self, breakpoint: Breakpoint) {
        if breakpoint.trigger.counts_hits() {
            self.tally = Some(Tally::default());
        }
        let places = self.by_task.entry(breakpoint.anchor.task()).or_default();
        places.push(self.all.len());
        self.all.push(breakpoint);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Breakpoint> {
        self.all.iter()
    }

    /// Hit counts start again with each journal.
    pub(crate) fn forget_hits(&mut self) {
        self.tally = self.tally.take().map(|_| Tally::default());
        for breakpoint in &mut self.all {
            breakpoint.trigger.forget_hits();
        }
    }

    /// Numbers the hits in the order of the journal, so that no way through it gives other numbers.
    fn count_hits(&mut self, run: &Run) {
        let Some(tally) = &self.tally else { return };
        let (journal, until) = (run.journal().map(Path::to_owned), run.timeline.end());
        let mut from = tally.until;
        if tally.journal != journal {
            self.forget_hits();
            from = Moment::default();
        }
        self.tally = Some(Tally { journal, until });
        for (point, sight) in from
            .until(until)
            .flat_map(|moment| run.timeline.sights(moment))
        {
            for place in places(&self.by_task, &point.step) {
                let breakpoint = &mut self.all[place];
                if breakpoint.trigger.counts_hits() {
                    let spot = Spot::new(run, &point);
                    if breakpoint.is_reached(&spot, &sight) {
                        breakpoint.trigger.hit(&spot).ok();
                    }
                }
            }
        }
    }

    pub(crate) fn judge(&mut self, run: &Run, point: &Point, sight: &Sight) -> Verdict {
        self.count_hits(run.at(point));
        let spot = &run.spot(point);
        let mut verdict = Verdict {
            filter: self
                .filters
                .iter()
                .copied()
                .find(|filter| filter.catches(sight)),
            ..Verdict::default()
        };
        for place in places(&self.by_task, &point.step) {
            let breakpoint = &mut self.all[place];
            if !breakpoint.is_reached(spot, sight) {
                continue;
            }
            let stops = match breakpoint.trigger.react(spot) {
                Reaction::Pass => false,
                Reaction::Stop => true,
                Reaction::Log(message) => {
                    verdict.messages.push(message);
                    false
                }
                Reaction::Broken(why) => {
                    let id = breakpoint.id;
                    let message = format!("the condition of breakpoint {id} failed: {why}");
                    verdict.messages.push(message);
                    breakpoint.trigger.stops()
                }
            };
            if stops {
                verdict
                    .anchor
                    .get_or_insert_with(|| breakpoint.anchor.clone());
                verdict.hits.push(breakpoint.id);
            }
        }
        verdict
    }
}

impl Anchor {
    /// For the task on `line`, with the line of that task's key.
    pub(crate) fn on_line(file: &File, line: u32) -> Result<(Self, u32), String> {
        let task = file.task_on(line);
        let task = task.ok_or_else(|| format!("line {line} is not in a task"))?;
        let anchor = Self::Line {
            file: file.identity.clone(),
            task: task.name.value.clone(),
        };
        Ok((anchor, file.line_of(task)))
    }

    /// A name that cannot be a task of `program` is refused, once there is a program.
    pub(crate) fn named(name: &str, program: &Program) -> Result<Self, String> {
        let name = name.trim();
        let has_task = |file: &File| file.workflow.task(name).is_some();
        let is_known = is_tool_pattern(name)
            || program.files().is_empty()
            || program.files().iter().any(has_task)
            || program.find(&name.into()).is_some();
        let unknown = || format!("`{name}` is neither a task nor a pattern such as mcp:github/*");
        is_known
            .then(|| Self::Name(name.to_owned()))
            .ok_or_else(unknown)
    }

    /// The id of the task whose steps can reach it.
    fn task(&self) -> String {
        match self {
            Self::Line { task, .. } => task.clone(),
            Self::Name(name) if is_tool_pattern(name) => ANY_TASK.to_owned(),
            Self::Name(name) => Step::from(name.as_str()).task().to_owned(),
            Self::Output(step) => step.task().to_owned(),
        }
    }
}

impl Breakpoint {
    fn is_reached(&self, spot: &Spot<'_>, sight: &Sight) -> bool {
        let (step, site) = (&spot.point.step, spot.site);
        // A plain breakpoint stops once before a fan-out. Any other is judged for each iteration.
        let fans_out = site.task.for_each.is_some();
        let is_body = step.is_task() != fans_out && !step.is_inside_agent();
        let is_task = if self.trigger.is_plain() {
            step.is_task()
        } else {
            is_body
        };
        match (&self.anchor, sight) {
            (Anchor::Output(watched), Sight::Settled) => watched == step,
            (_, Sight::Start { .. }) if spot.point.attempt > 1 => false,
            (Anchor::Line { file, task }, Sight::Start { .. }) => {
                is_task && task == step.task() && site.file.is_some_and(|f| f.identity == *file)
            }
            (Anchor::Name(pattern), Sight::Start { tool, .. }) if is_tool_pattern(pattern) => {
                let declared = site.task.verb.tool().filter(|_| is_body);
                let tool = tool.as_ref().or(declared.map(|tool| &tool.value));
                tool.is_some_and(|tool| whitelist_admits([pattern], tool))
            }
            (Anchor::Name(name), Sight::Start { .. }) if name == step.task() => is_task,
            (Anchor::Name(name), Sight::Start { .. }) => name == step.as_str(),
            _ => false,
        }
    }
}

/// The places of the breakpoints that `step` can reach.
fn places(by_task: &HashMap<String, Vec<usize>>, step: &Step) -> impl Iterator<Item = usize> {
    let places = [step.task(), ANY_TASK].map(|task| by_task.get(task));
    places.into_iter().flatten().flatten().copied()
}

/// Every tool's name has a namespace, and no task's has.
fn is_tool_pattern(name: &str) -> bool {
    name.contains([':', '*'])
}
