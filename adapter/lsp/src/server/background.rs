//! What the server says without being asked.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use lsp_types::PublishDiagnosticsParams;

use super::{Server, diagnostics};

/// Not every editor watches files, and none watches the claim root.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

impl Server {
    /// The only publisher, so an older result never follows a newer one.
    pub(super) async fn publish_diagnostics(self) {
        loop {
            match catch_unwind(AssertUnwindSafe(|| self.next_publication())) {
                Ok(Some(it)) => {
                    self.client
                        .publish_diagnostics(it.uri, it.diagnostics, it.version)
                        .await;
                }
                Ok(None) => self.changed.notified().await,
                // That document has left the queue, and its next edit is a new attempt.
                Err(_panic) => {}
            }
        }
    }

    fn next_publication(&self) -> Option<PublishDiagnosticsParams> {
        let mut session = self.session();
        let (uri, file) = session.documents.next_unpublished()?;
        let found = file
            .as_ref()
            .map(|file| diagnostics::of(file, &session.settings));
        let version = file.and_then(|file| file.version);
        Some(PublishDiagnosticsParams::new(
            uri,
            found.unwrap_or_default(),
            version,
        ))
    }

    /// Checks a document again when a file that it names changes outside the editor.
    pub(super) async fn watch_files(self) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.update(|session| session.documents.notice_disk());
        }
    }

    /// Has the client ask for hints and lenses again when a run moves on.
    pub(super) async fn watch_runs(self) {
        let mut shown = Some(0);
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let overlay = self.session().documents.overlay();
            let files: Vec<_> = overlay
                .open_files()
                .iter()
                .map(|it| it.identity.clone())
                .collect();
            let revision = self
                .with_history(move |history| history.follow(&files))
                .await;
            if std::mem::replace(&mut shown, revision) == revision {
                continue;
            }
            // Neither answer is awaited here, since a client may never give one.
            if self.abilities().hint_refresh {
                let client = self.client.clone();
                tokio::spawn(async move { client.inlay_hint_refresh().await });
            }
            if self.abilities().lens_refresh {
                let client = self.client.clone();
                tokio::spawn(async move { client.code_lens_refresh().await });
            }
        }
    }
}
