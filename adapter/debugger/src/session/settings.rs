//! What a session is asked to debug.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use holdpoint_client::Endpoint;
use holdpoint_protocol::approval::Door;
use holdpoint_protocol::reply::Reply;
use holdpoint_runtime::{Caller, Launch, Runtime};

use crate::Error;

/// What to debug, and how.
#[derive(Clone)]
pub struct Settings {
    pub subject: Subject,
    /// The project.
    pub root: PathBuf,
    /// The run's ambient environment.
    pub env: BTreeMap<String, String>,
    pub door: Door,
    /// Unless it is given, only a finished run with no breakpoint stops on entry.
    pub stop_on_entry: Option<bool>,
    /// Ignores breakpoints and filters. Gates still ask.
    pub no_debug: bool,
    pub review_writes: bool,
}

#[derive(Clone)]
pub enum Subject {
    /// Starts or resumes a run in this process.
    Launch(Box<Launch>),
    /// Looks through a journal. `workflow` is for one that does not keep its source.
    Replay {
        journal: PathBuf,
        workflow: Option<PathBuf>,
    },
    /// Follows the run of this journal.
    Run(PathBuf),
    /// Follows a resident's job.
    Job { endpoint: Endpoint, id: String },
}

impl Settings {
    pub fn new(subject: Subject, root: PathBuf, env: BTreeMap<String, String>, door: Door) -> Self {
        Self {
            subject,
            root,
            env,
            door,
            stop_on_entry: None,
            no_debug: false,
            review_writes: false,
        }
    }

    pub(super) fn caller(&self) -> Caller {
        Caller::user(&self.env, self.door)
    }

    pub(super) fn runtime(&self) -> Result<Runtime, Error> {
        Ok(Runtime::new(&self.root, self.env.clone())?)
    }

    /// A path, a journal's name, or `latest`.
    pub(super) fn journal(&self, name: &Path) -> Result<PathBuf, Error> {
        let path = self.root.join(name);
        let name = if path.is_file() { &path } else { name };
        let journal = self.runtime()?.store().journals().resolve(name);
        Ok(journal.map_err(Reply::from)?)
    }
}
