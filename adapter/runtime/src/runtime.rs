//! A project, with the store and the world that its runs use.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use holdpoint_effects::{Environment, Setup};
use holdpoint_protocol::approval::Gate;
use holdpoint_store::Store;

use crate::world::RealWorld;
use crate::{Refusal, World};

/// The door to a project's runs. Cloning it is cheap.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) store: Store,
    pub(crate) world: Arc<dyn World>,
    pub(crate) setup: Arc<Setup>,
}

impl Runtime {
    /// The runtime of the project at `root`. `env` is its runs' ambient environment, and its `HOME`
    /// locates the claim root.
    pub fn new(root: &Path, env: Environment) -> Result<Self, Refusal> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Refusal::Usage(format!("cannot run in {}: {cause}", root.display()))
        };
        let root = root.canonicalize().map_err(|error| unusable(&error))?;
        if root.to_str().is_none() {
            return Err(unusable(&"a journal can name only a path that is UTF-8"));
        }
        let home = env
            .get("HOME")
            .map(Path::new)
            .filter(|home| home.is_absolute());
        let store = Store::open(&root, home);
        Ok(Self::with(&root, env, store, Arc::new(RealWorld)))
    }

    /// A runtime on a given store, which must be that of `root`, and in a given world.
    pub fn with(root: &Path, env: Environment, store: Store, world: Arc<dyn World>) -> Self {
        // The resident's token lies beside the claim root, so their whole folder is out of reach.
        let forbidden = store
            .claim_root()
            .ok()
            .and_then(Path::parent)
            .map(Path::to_owned);
        let setup = Setup {
            root: root.to_owned(),
            env: Arc::new(env),
            forbidden: forbidden.into_iter().collect(),
            read_only: own_folders(root).into(),
        };
        Self {
            store,
            world,
            setup: Arc::new(setup),
        }
    }

    /// Adds paths that no permit reaches, and paths that nothing may write.
    pub fn protecting(mut self, forbidden: Vec<PathBuf>, read_only: Vec<PathBuf>) -> Self {
        let setup = Arc::make_mut(&mut self.setup);
        setup.forbidden.extend(forbidden);
        setup.read_only.extend(read_only);
        self
    }

    pub fn root(&self) -> &Path {
        &self.setup.root
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The tickets of this project that wait for an answer.
    pub fn gates(&self) -> Result<Vec<Gate>, Refusal> {
        Ok(self.store.journals().waiting_gates()?)
    }

    /// Whether the ticket has been decided or retired, through any door.
    pub fn is_answered(&self, gate: &Gate) -> bool {
        self.store.claims().is_claimed(gate.digest).unwrap_or(false)
    }

    /// The same user's runtime for another project.
    pub(crate) fn for_project(&self, root: &Path) -> Self {
        let mut other = self
            .clone()
            .protecting(Vec::new(), own_folders(root).into());
        other.store = self.store.for_project(root);
        root.clone_into(&mut Arc::make_mut(&mut other.setup).root);
        other
    }
}

/// Where a project's journals and its resident's stores are.
fn own_folders(root: &Path) -> [PathBuf; 2] {
    [root.join(".nika"), root.join(".holdpoint")]
}
