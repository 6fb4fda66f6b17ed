//! The Debug Adapter Protocol front end, on standard input and output.
//!
//! One loop owns the session. It answers each request once, then sends what the request brought
//! about in the same write. A handler converts, calls the session, and converts back.

mod editor;
mod events;
mod handles;
mod progress;
mod requests;
mod transport;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use holdpoint_protocol::dap::{Body, Outgoing, Rejection, Request};
use holdpoint_protocol::framing::FramingError;
use holdpoint_protocol::inert::InertLines;

use self::editor::Editor;
use self::handles::Handles;
use self::progress::Progress;
use self::transport::{Inbox, Input, Outbox};
use crate::Error;
use crate::console::Console;
use crate::session::Session;

/// How long calls in flight have to finish once the editor is gone. Then they are ended.
const PARTING_GRACE: Duration = Duration::from_secs(3);

/// All that a handler may use.
#[derive(Default)]
struct Adapter {
    /// The folder and the environment in which the adapter was started.
    cwd: PathBuf,
    env: BTreeMap<String, String>,
    session: Session,
    console: Console,
    /// The frame that was selected in the editor for the console's last line.
    selected: Option<i64>,
    editor: Editor,
    handles: Handles,
    progress: Progress,
    /// Whether the editor was last told of statuses in the past.
    shows_past: bool,
    outgoing: Vec<Outgoing>,
}

/// Serves one editor until it disconnects or goes away. An unfinished run is parked.
pub async fn serve(cwd: PathBuf, env: BTreeMap<String, String>) -> Result<(), FramingError> {
    let (mut inbox, mut outbox) = (Inbox::open()?, Outbox::open()?);
    let mut adapter = Adapter {
        cwd,
        env,
        ..Adapter::default()
    };
    let farewell = adapter.converse(&mut inbox, &mut outbox).await;
    if let Err(error) = &farewell {
        adapter.session.say(error.to_string());
    }
    adapter.part().await;
    let acknowledge = |request| Outgoing::response(request, Ok(Body::default()));
    let result = farewell.map(|disconnect| adapter.outgoing.extend(disconnect.map(acknowledge)));
    // The editor may be gone already, and the run is safe either way.
    let last_words = outbox.send(std::mem::take(&mut adapter.outgoing));
    tokio::time::timeout(PARTING_GRACE, last_words).await.ok();
    result
}

impl Adapter {
    /// Returns the `disconnect` request, if there was one. It is answered once the run is safe.
    async fn converse(
        &mut self,
        inbox: &mut Inbox,
        outbox: &mut Outbox,
    ) -> Result<Option<Request>, FramingError> {
        loop {
            self.report_progress();
            let is_busy = self.session.advance();
            self.publish();
            // An editor that has stopped reading must not make the adapter deaf to signals.
            let is_sent = tokio::select! {
                biased;
                sent = outbox.send(std::mem::take(&mut self.outgoing)) => sent.is_ok(),
                () = inbox.signals.next() => false,
            };
            if !is_sent {
                return Ok(None);
            }
            let input = tokio::select! {
                biased;
                input = inbox.next() => input,
                () = self.session.wait(is_busy) => continue,
            };
            match input {
                Input::Request(request) if request.command == "disconnect" => {
                    requests::disconnect(self, &request);
                    return Ok(Some(request));
                }
                Input::Request(request) => self.respond(request, inbox).await,
                Input::Malformed(error) => self.session.say(error.to_string()),
                Input::Broken(error) => return Err(error),
                Input::Closed => return Ok(None),
            }
        }
    }

    async fn respond(&mut self, request: Request, inbox: &mut Inbox) {
        let result = if inbox.holds_cancel_of(&request) {
            Err(Error::Cancelled)
        } else {
            tokio::select! {
                biased;
                result = requests::handle(self, &request) => result,
                () = inbox.cancel_of(&request) => Err(Error::Cancelled),
            }
        };
        let introduces = request.command == "initialize" && result.is_ok();
        let result = result.map_err(|error| rejection(&error, &request.command));
        self.outgoing.push(Outgoing::response(request, result));
        // Breakpoints bind to files and names, so they are welcome before the launch too.
        self.outgoing
            .extend(introduces.then(|| Outgoing::event("initialized", Body::default())));
    }

    async fn part(&mut self) {
        self.session.leave();
        tokio::time::timeout(PARTING_GRACE, self.session.wind_up())
            .await
            .ok();
        self.session.abort();
        self.publish();
    }
}

fn rejection(error: &Error, command: &str) -> Rejection {
    let sentence = InertLines(error.sentence()).to_string();
    Rejection {
        message: match error {
            Error::NotStopped => "notStopped".to_owned(),
            _ => sentence.clone(),
        },
        sentence,
        // Editors show these requests' failures nowhere else.
        show_user: matches!(command, "launch" | "attach" | "restart" | "restartFrame"),
        reply: error.reply().cloned(),
    }
}
