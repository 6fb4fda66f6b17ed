//! A loopback server that answers from a script, and a run that is pointed at it.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use holdpoint_effects::{Context, Effects, Progress, Setup, Sink};
use holdpoint_language::catalogue::PROVIDERS;
use holdpoint_language::permits::Grant;
use holdpoint_protocol::Failure;
use holdpoint_protocol::model::{Message, ModelReply};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const KEY: &str = "sk-test-0123456789";
/// The first bytes of a PNG file, and those in base64.
pub(crate) const PNG: (&[u8], &str) = (b"\x89PNG\r\n", "iVBORw0K");

#[derive(Clone)]
pub(crate) struct Received {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub(crate) struct Run {
    pub url: String,
    pub setup: Setup,
    pub context: Context,
    received: Arc<Mutex<Vec<Received>>>,
    tokens: Arc<Mutex<Vec<String>>>,
    _root: TempDir,
}

impl Run {
    /// Every provider gives these responses, in order.
    pub(crate) async fn scripted<const N: usize>(responses: [Response; N]) -> Self {
        let responses = Mutex::new(responses.into_iter());
        Self::served(move |_| {
            responses
                .lock()
                .unwrap()
                .next()
                .expect("one request too many")
        })
        .await
    }

    pub(crate) async fn served(
        answer: impl Fn(&Received) -> Response + Send + Sync + 'static,
    ) -> Self {
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let (log, answer) = (Arc::clone(&received), Arc::new(answer));
        let app = axum::Router::new().fallback(
            move |uri: Uri, headers: HeaderMap, body: String| async move {
                let request = Received {
                    uri: uri.to_string(),
                    headers,
                    body: body.parse().unwrap_or_default(),
                };
                log.lock().unwrap().push(request.clone());
                answer(&request)
            },
        );
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/as/written?x=1", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, app).into_future());

        let env = PROVIDERS.iter().flat_map(|provider| {
            let id = provider.id.to_uppercase();
            [
                (format!("NIKA_{id}_BASE_URL"), url.clone()),
                (format!("NIKA_{id}_API_KEY"), KEY.to_owned()),
            ]
        });
        let root = TempDir::new().unwrap();
        std::fs::write(root.path().join("picture.png"), PNG.0).unwrap();
        let setup = Setup {
            root: root.path().to_owned(),
            env: Arc::new(env.collect()),
            ..Setup::default()
        };

        let tokens = Arc::<Mutex<Vec<String>>>::default();
        let streamed = Arc::clone(&tokens);
        let grants = [Grant::Tool("**".into()), Grant::Read("*.png".into())];
        let context = Context {
            permits: Arc::new(grants.into_iter().collect()),
            progress: Sink::new(move |progress| {
                if let Progress::Tokens(piece) = progress {
                    streamed.lock().unwrap().push(piece);
                }
            }),
            ..Context::default()
        };
        Self {
            url,
            setup,
            context,
            received,
            tokens,
            _root: root,
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        Arc::make_mut(&mut self.setup.env).insert(name.to_owned(), value.to_owned());
    }

    /// Asks `model`, with these other fields of a `ModelCall`.
    pub(crate) async fn ask(&self, model: &str, mut call: Value) -> Result<ModelReply, Failure> {
        call["model"] = json!(model);
        call.as_object_mut()
            .unwrap()
            .entry("prompt")
            .or_insert(json!("Hello?"));
        let call = serde_json::from_value(call).unwrap();
        Effects::new(self.setup.clone())
            .model(&self.context, &call)
            .await
    }

    /// Makes a call with every option, whose reply must come in `pieces` and count `tokens`.
    pub(crate) async fn assert_streams(&self, model: &str, pieces: [&str; 2], tokens: (u64, u64)) {
        let reply = self.ask(model, full_call()).await.unwrap();
        assert_eq!(self.tokens(), pieces);
        assert_eq!(reply.text, pieces.concat());
        assert_eq!(
            (reply.usage.input_tokens, reply.usage.output_tokens),
            tokens
        );
    }

    /// Takes an agent's first turn, answers each of its calls with `"found"`, and takes the second.
    pub(crate) async fn two_turns(&self, model: &str) -> ModelReply {
        let tools = json!(["nika:read", "nika:done"]);
        let first = self.ask(model, json!({"tools": tools})).await.unwrap();
        let results = first.tool_calls.iter().map(|requested| Message::Tool {
            id: requested.id.clone(),
            tool: requested.call.tool.clone(),
            content: json!("found"),
            is_error: false,
        });
        let transcript: Vec<_> = [Message::Assistant(first.clone())]
            .into_iter()
            .chain(results)
            .collect();
        self.ask(model, json!({"tools": tools, "transcript": transcript}))
            .await
            .unwrap();
        first
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub(crate) fn body(&self, request: usize) -> Value {
        self.received()[request].body.clone()
    }

    pub(crate) fn tokens(&self) -> Vec<String> {
        self.tokens.lock().unwrap().clone()
    }
}

/// Asserts how a call to `provider` fails when it gets `response`.
pub(crate) async fn assert_fails(
    provider: &str,
    response: Response,
    code: &str,
    transient: bool,
) -> Failure {
    let run = Run::scripted([response]).await;
    let failure = run
        .ask(&format!("{provider}/m"), json!({}))
        .await
        .unwrap_err();
    assert_eq!(
        (&*failure.code, failure.transient),
        (code, transient),
        "{failure}"
    );
    failure
}

/// A call with every option that needs no tools.
fn full_call() -> Value {
    json!({
        "system": "Be brief.",
        "temperature": 1.5,
        "max_tokens": 100,
        "vision": [{"source": "file", "path": "picture.png"}, {"source": "url", "url": "https://example.com/a.png"}],
    })
}

pub(crate) fn events(events: &Value) -> Response {
    let frames = events
        .as_array()
        .unwrap()
        .iter()
        .map(|event| format!("data: {event}\r\n\r\n"));
    let body = [": keep-alive\n\n".to_owned()]
        .into_iter()
        .chain(frames)
        .collect::<String>();
    ([("content-type", "text/event-stream; charset=utf-8")], body).into_response()
}

pub(crate) fn whole(body: &Value) -> Response {
    axum::Json(body).into_response()
}

pub(crate) fn error(status: u16, body: &Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(body)).into_response()
}

/// A chat completion that used a million tokens each way.
pub(crate) fn says(text: &str) -> Response {
    completion(&json!({"content": text}), "stop")
}

pub(crate) fn completion(message: &Value, finish: &str) -> Response {
    whole(&json!({
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1_000_000, "completion_tokens": 1_000_000},
    }))
}

/// The tools and arguments that a reply asks for.
pub(crate) fn calls(reply: &ModelReply) -> Value {
    reply
        .tool_calls
        .iter()
        .map(|requested| json!([requested.call.tool, requested.call.args]))
        .collect()
}
