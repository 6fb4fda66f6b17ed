//! Carries messages between the streams and the service.
//!
//! It stands in for `tower_lsp::Server`, which starts handlers out of order, takes messages of any
//! size, ends at the first one that is not JSON or that panics, and outlives `exit`.

use std::fmt::Display;
use std::panic::AssertUnwindSafe;
use std::task::Poll;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::{FutureExt, SinkExt, StreamExt};
use holdpoint_protocol::framing::{self, Frames, FramingError};
use holdpoint_protocol::json::{MAX_REQUEST_VALUES, has_too_many_values};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_util::codec::FramedRead;
use tower::{Service, ServiceExt};
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LspService};

use super::{Server, large};

/// Room for a whole document, so that one edit is seldom more than a few reads.
const READ_BUFFER_BYTES: usize = 256 << 10;
/// How long the last answers may take to leave, if the client has stopped reading.
const FAREWELL: Duration = Duration::from_millis(500);

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// By `shutdown` and `exit`, or by the end of the input.
    Orderly,
    /// By `exit` alone, which the protocol counts as a failure.
    Abrupt,
}

enum Incoming {
    Request(Request),
    Response(Response),
}

/// It has no bound, since a client may send many messages before it reads any.
#[derive(Clone)]
struct Outbox(UnboundedSender<Option<Vec<u8>>>);

pub(super) async fn run(
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin + Send + 'static,
    service: LspService<Server>,
    socket: ClientSocket,
) -> Result<Ending, FramingError> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let outbox = Outbox(sender);
    let writer = tokio::spawn(write(output, receiver));
    let ending = read(input, service, socket, &outbox).await;
    outbox.close();
    tokio::time::timeout(FAREWELL, writer).await.ok();
    ending
}

async fn read(
    input: impl AsyncRead + Unpin,
    mut service: LspService<Server>,
    socket: ClientSocket,
    outbox: &Outbox,
) -> Result<Ending, FramingError> {
    let (own_requests, mut their_responses) = socket.split();
    let forward = outbox.clone();
    tokio::spawn(own_requests.for_each(move |request| {
        forward.send(&request);
        std::future::ready(())
    }));
    let mut frames = FramedRead::with_capacity(input, Frames, READ_BUFFER_BYTES);
    let mut on_exit = Ending::Abrupt;
    let mut is_shut = false;
    while let Some(frame) = frames.next().await {
        match parse(&frame?) {
            Ok(Incoming::Request(request)) if request.method() == "exit" => return Ok(on_exit),
            Ok(Incoming::Request(request)) => {
                let has_begun = service.inner().abilities.get().is_some();
                if request.method() == "shutdown" {
                    (on_exit, is_shut) = (Ending::Orderly, has_begun);
                }
                // Before `initialize` and after `shutdown`, the service has the right refusal.
                let id = request.id().cloned();
                if has_begun
                    && !is_shut
                    && let Some(answer) = large::answer(service.inner(), &request)
                {
                    start(id, answer.map(Result::ok), outbox).await;
                } else if let Ok(service) = service.ready().await {
                    let answer = service.call(request);
                    start(
                        id,
                        answer.map(|it| serde_json::to_vec(&it.ok()??).ok()),
                        outbox,
                    )
                    .await;
                }
            }
            Ok(Incoming::Response(response)) => drop(their_responses.send(response).await),
            Err(refusal) => outbox.send(&refusal),
        }
    }
    Ok(Ending::Orderly)
}

fn parse(frame: &[u8]) -> Result<Incoming, Box<Response>> {
    if let Ok(text) = str::from_utf8(frame)
        && has_too_many_values(text)
    {
        let cause = format!("it holds more than the limit of {MAX_REQUEST_VALUES} values");
        return Err(refuse(
            id_of(text).unwrap_or_default(),
            Error::invalid_request(),
            cause,
        ));
    }
    let mut message: serde_json::Map<String, Value> = serde_json::from_slice(frame)
        .map_err(|cause| refuse(Id::Null, Error::parse_error(), cause))?;
    let id = message
        .get("id")
        .cloned()
        .and_then(|id| serde_json::from_value(id).ok());
    // Eglot sends `params: null` with `shutdown`, which tower-lsp would refuse.
    if message.get("params").is_some_and(Value::is_null) {
        message.remove("params");
    }
    let incoming = if message.contains_key("method") {
        serde_json::from_value(message.into()).map(Incoming::Request)
    } else {
        serde_json::from_value(message.into()).map(Incoming::Response)
    };
    incoming.map_err(|cause| refuse(id.unwrap_or_default(), Error::invalid_request(), cause))
}

/// The id of a message, read without building the rest of it.
fn id_of(message: &str) -> Option<Id> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }
    let id = serde_json::from_str::<Head>(message).ok()?.id.get();
    serde_json::from_str(Some(id).filter(|id| !has_too_many_values(id))?).ok()
}

fn refuse(id: Id, mut error: Error, cause: impl Display) -> Box<Response> {
    error.message = format!("{}: {cause}", error.message).into();
    Box::new(Response::from_error(id, error))
}

/// Runs a handler up to its first await, and leaves the rest of it to a task.
async fn start(
    id: Option<Id>,
    handler: impl Future<Output = Option<Vec<u8>>> + Send + 'static,
    outbox: &Outbox,
) {
    let outbox = outbox.clone();
    let handler = AssertUnwindSafe(handler).catch_unwind();
    let mut handler = Box::pin(handler.map(move |outcome| match (outcome, id) {
        (Ok(Some(content)), _) => outbox.send_content(content),
        (Err(_panic), Some(id)) => outbox.send(&Response::from_error(id, Error::internal_error())),
        _ => {}
    }));
    if futures_util::poll!(&mut handler) == Poll::Pending {
        tokio::spawn(handler);
    }
}

impl Outbox {
    fn send(&self, message: &impl Serialize) {
        if let Ok(content) = serde_json::to_vec(message) {
            self.send_content(content);
        }
    }

    fn send_content(&self, content: Vec<u8>) {
        self.0.send(Some(content)).ok();
    }

    fn close(&self) {
        self.0.send(None).ok();
    }
}

async fn write(
    mut output: impl AsyncWrite + Unpin,
    mut contents: UnboundedReceiver<Option<Vec<u8>>>,
) -> std::io::Result<()> {
    while let Some(Some(content)) = contents.recv().await {
        let mut frame = BytesMut::new();
        framing::write(&content, &mut frame);
        output.write_all(&frame).await?;
        output.flush().await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    impl Server {
        async fn panic(&self, later: Vec<bool>) -> tower_lsp::jsonrpc::Result<()> {
            if later == [true] {
                tokio::task::yield_now().await;
            }
            let _locked = self.session();
            panic!("a fault in a handler");
        }
    }

    #[tokio::test]
    async fn a_panic_fails_only_its_own_request() {
        let (service, socket) = LspService::build(|client| Server::new(client, None))
            .custom_method("panic", Server::panic)
            .finish();
        let (editor, server) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(server);
        let (answers, mut requests) = tokio::io::split(editor);
        let mut answers = FramedRead::new(answers, Frames);
        let editing = async move {
            let mut codes = Vec::new();
            for (id, method, params) in [
                (1, "initialize", json!({"capabilities": {}})),
                (2, "panic", json!([false])),
                (3, "panic", json!([true])),
                (4, "workspace/symbol", json!({"query": ""})),
            ] {
                let request = Request::build(method).id(id).params(params).finish();
                let mut frame = BytesMut::new();
                framing::write(request.to_string().as_bytes(), &mut frame);
                requests.write_all(&frame).await.unwrap();
                let answer = answers.next().await.unwrap().unwrap();
                let answer: Value = serde_json::from_slice(&answer).unwrap();
                assert_eq!(answer["id"], id);
                codes.push(answer["error"]["code"].as_i64());
            }
            codes
        };
        let (ending, codes) = tokio::join!(run(input, output, service, socket), editing);
        assert_eq!(codes, [None, Some(-32603), Some(-32603), None]);
        assert_eq!(ending.unwrap(), Ending::Orderly);
    }
}
