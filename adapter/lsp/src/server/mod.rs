//! The protocol's side: documents in, answers out.
//!
//! Invariant: a handler applies its edit, or takes its snapshot, before it first awaits. The
//! transport polls each handler once as its message arrives, so all see the edits in order.

mod abilities;
mod background;
mod capabilities;
mod diagnostics;
mod dispatch;
mod documents;
mod large;
mod requests;
mod settings;
mod text;
mod to_lsp;
mod transport;
mod workspace;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_util::future::LocalBoxFuture;
use holdpoint_protocol::framing::FramingError;
use lsp_types::{TextDocumentPositionParams, Url};
use tokio::io::{stdin, stdout};
use tokio::sync::Notify;
use tower_lsp::{Client, LspService};

use self::abilities::Abilities;
use self::documents::{Documents, Snapshot};
use self::settings::Settings;
pub use self::transport::Ending;
use crate::history::{History, Runs};

/// Serves one editor on standard input and output, until it says `exit` or closes the input. `home`
/// holds the user's claim root.
///
/// Run it on a runtime with one thread: a document is then checked once the edits that have already
/// arrived are applied, and not after each of them.
pub fn serve(home: Option<PathBuf>) -> LocalBoxFuture<'static, Result<Ending, FramingError>> {
    let (service, socket) = LspService::build(|client| Server::new(client, home))
        .custom_method(requests::semantic_document::METHOD, large::unanswered)
        .custom_method("holdpoint/inputs", Server::inputs)
        .finish();
    // Boxed, the protocol's code is compiled once, in this crate and at its level of optimisation.
    Box::pin(transport::run(stdin(), stdout(), service, socket))
}

/// A handle on the server's state. Its locks are never held across an await.
#[derive(Clone)]
pub(crate) struct Server {
    client: Client,
    abilities: Arc<OnceLock<Abilities>>,
    session: Arc<Mutex<Session>>,
    /// Locked only on blocking threads, so that reading journals never holds up an edit.
    history: Arc<Mutex<History>>,
    /// Wakes the task that publishes diagnostics.
    changed: Arc<Notify>,
}

#[derive(Default)]
struct Session {
    documents: Documents,
    settings: Settings,
    folders: Vec<PathBuf>,
}

impl Server {
    fn new(client: Client, home: Option<PathBuf>) -> Self {
        Self {
            client,
            abilities: Arc::default(),
            session: Arc::default(),
            history: Arc::new(Mutex::new(History::new(home))),
            changed: Arc::default(),
        }
    }

    fn abilities(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        lock(&self.session)
    }

    /// Changes the session, and has any diagnostics that this affects published.
    fn update(&self, change: impl FnOnce(&mut Session)) {
        change(&mut self.session());
        self.changed.notify_one();
    }

    fn snapshot(&self, uri: &Url) -> Option<Snapshot> {
        self.session().documents.snapshot(uri)
    }

    /// A document, and the offset of a position in it.
    fn locate(&self, place: &TextDocumentPositionParams) -> Option<(Snapshot, usize)> {
        let file = self.snapshot(&place.text_document.uri)?;
        let offset = file.text.offset(place.position);
        Some((file, offset))
    }

    async fn runs_of(&self, file: &Snapshot) -> Runs {
        let identity = file.identity.clone();
        let runs = self.with_history(move |history| history.runs_of(&identity));
        runs.await.unwrap_or_default()
    }

    async fn with_history<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut History) -> T + Send + 'static,
    ) -> Option<T> {
        let history = Arc::clone(&self.history);
        let reading = tokio::task::spawn_blocking(move || read(&mut lock(&history)));
        reading.await.ok()
    }
}

/// A handler's panic is its request's error, and must not fail every later one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
