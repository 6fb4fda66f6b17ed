//! A session with one MCP server, over its standard streams or streamable HTTP.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use holdpoint_language::permits::Permits;
use holdpoint_protocol::{Category, Failure};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest,
    Implementation, PingRequest, ProtocolVersion, Tool,
};
use rmcp::service::{RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::timeout;

use super::config::{Server, Transport};
use super::screen::{MAX_LINE_BYTES, screened};
use super::{unavailable, unknown_tool};
use crate::process::{Ending, Errors, Launch, Process};
use crate::schema::Schema;
use crate::value::MAX_VALUES;
use crate::{Setup, excerpt, http};

/// Long enough for `npx` to download a server.
const START_LIMIT: Duration = Duration::from_mins(2);
/// How long a server has to leave of its own accord.
const GRACE: Duration = Duration::from_millis(500);
/// The library builds such a message uncounted, so its size is the bound: a value takes two bytes.
const MAX_HTTP_MESSAGE_BYTES: usize = 2 * MAX_VALUES;

type Session = RunningService<RoleClient, ClientConfig>;

pub(super) struct Connection {
    name: String,
    entry: Server,
    session: Session,
    process: Option<Process>,
    pub tools: Vec<Tool>,
    /// Calls under way, and those that were given up.
    unanswered: AtomicUsize,
}

impl Connection {
    pub(super) async fn open(
        setup: &Setup,
        permits: &Permits,
        name: &str,
        entry: Server,
    ) -> Result<Self, Failure> {
        let opening = async {
            let (session, process) = match &entry.transport {
                Transport::Stdio { argv, env, cwd } => {
                    // The entry is the user's own, so it may set any variable.
                    let mut composed =
                        permits.compose_env(|name| setup.env.get(name).cloned(), &BTreeMap::new());
                    composed.extend(env.clone());
                    over_stdio(&Launch {
                        argv: argv.clone(),
                        cwd: setup.root.join(cwd),
                        env: composed,
                        jail: None,
                    })
                    .await?
                }
                Transport::Http { url, headers } => (over_http(setup, url, headers).await?, None),
            };
            let tools = session
                .list_all_tools()
                .await
                .map_err(|error| error.to_string())?;
            Ok((session, process, tools))
        };
        let too_slow = |_| {
            Err(format!(
                "it did not start in {} seconds",
                START_LIMIT.as_secs()
            ))
        };
        match timeout(START_LIMIT, opening).await.unwrap_or_else(too_slow) {
            Ok((session, process, tools)) => Ok(Self {
                name: name.to_owned(),
                entry,
                session,
                process,
                tools,
                unanswered: AtomicUsize::new(0),
            }),
            Err(cause) => {
                let is_remote = matches!(entry.transport, Transport::Http { .. });
                Err(unavailable(name, &entry.without_tokens(&cause)).transient(is_remote))
            }
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.session.is_transport_closed()
    }

    pub(super) async fn call(
        &self,
        tool: &str,
        args: &Map<String, Value>,
    ) -> Result<Value, Failure> {
        let id = format!("mcp:{}/{tool}", self.name);
        let Some(known) = self.tools.iter().find(|known| known.name == tool) else {
            let names = self
                .tools
                .iter()
                .map(|tool| &*tool.name)
                .collect::<Vec<_>>()
                .join(", ");
            return Err(unknown_tool(format!(
                "there is no tool `{id}`; the server has: {}",
                excerpt::head(&names)
            )));
        };
        // A schema that we cannot read is left for its server to apply.
        if let Ok(schema) = Schema::new(&json!(known.input_schema)) {
            schema.check(&json!(args)).map_err(|faults| {
                let message = format!("the arguments do not fit `{id}`: {faults}");
                Failure::new("NIKA-INVOKE-002", Category::ValidationError, message)
            })?;
        }
        let failed = |said: &str| {
            let message = format!(
                "`{id}` failed: {}",
                excerpt::head(&self.entry.without_tokens(said))
            );
            Failure::new("NIKA-MCP-002", Category::ToolError, message)
        };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(args.clone());
        self.unanswered.fetch_add(1, Ordering::Relaxed);
        let answer = self.session.call_tool(request).await;
        self.unanswered.fetch_sub(1, Ordering::Relaxed);
        match answer {
            Ok(result) if result.is_error == Some(true) => Err(failed(
                &text_of(&result).unwrap_or_else(|| json!(result.content).to_string()),
            )),
            Ok(result) => Ok(value_of(result)),
            Err(ServiceError::McpError(error)) => Err(failed(&error.message)),
            // The request was sent, or may have been, and no answer came.
            Err(error) => Err(failed(&cause_of(&error)).transient(true).uncertain(true)),
        }
    }

    /// A call that is dropped only queues its cancellation, and closing discards the queue.
    pub(super) async fn deliver_cancellations(&self) {
        if self.unanswered.load(Ordering::Relaxed) > 0 {
            let ping = ClientRequest::PingRequest(PingRequest::default());
            // A server that is too busy to answer has been written to all the same.
            let _ = timeout(GRACE, self.session.send_request(ping)).await;
        }
    }

    pub(super) async fn close(mut self) {
        // Neither outcome matters: what has not left by then is ended.
        let _ = timeout(GRACE, self.session.close()).await;
        if let Some(mut process) = self.process
            && timeout(GRACE, process.wait()).await.is_err()
        {
            process.end().await;
        }
    }
}

/// The library's own message for a transport's error spells out its types.
fn cause_of(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportSend(failure) => failure.error.to_string(),
        _ => error.to_string(),
    }
}

fn client() -> ClientConfig {
    ClientConfig::new(
        ClientCapabilities::default(),
        Implementation::new("holdpoint", env!("CARGO_PKG_VERSION")),
    )
    // The library's default is a revision that has no such handshake.
    .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

async fn over_stdio(launch: &Launch) -> Result<(Session, Option<Process>), String> {
    let (mut process, pipes) = Process::start(launch, Errors::Apart)
        .await
        .map_err(|error| error.to_string())?;
    let log = tokio::spawn(last_words(pipes.stderr));
    let transport = AsyncRwTransport::new_client(screened(pipes.stdout), pipes.stdin)
        .with_max_line_length(MAX_LINE_BYTES);
    let error = match client().serve(transport).await {
        Ok(session) => return Ok((session, Some(process))),
        Err(error) => error,
    };
    let program = &launch.argv[0];
    Err(match timeout(GRACE, process.wait()).await {
        Ok(Ok(Ending::NotStarted(cause))) => format!("`{program}` could not start: {cause}"),
        Ok(Ok(Ending::Exited(status @ 1..))) => {
            format!(
                "`{program}` exited with status {status}: {}",
                log.await.unwrap_or_default()
            )
        }
        _ => excerpt::head(&error.to_string()),
    })
}

/// Drains a server's log, so that it never blocks, and returns the end of it.
async fn last_words(mut log: pipe::Receiver) -> String {
    const KEPT_BYTES: usize = 4096;
    let mut kept = Vec::with_capacity(2 * KEPT_BYTES);
    while log.read_buf(&mut kept).await.is_ok_and(|read| read > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    excerpt::tail(&kept)
}

async fn over_http(
    setup: &Setup,
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<Session, String> {
    let headers = headers.iter().map(|(name, value)| {
        name.parse()
            .ok()
            .zip(value.parse().ok())
            .ok_or_else(|| format!("its header `{name}` is not valid"))
    });
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.collect::<Result<HashMap<_, _>, _>>()?)
        .max_sse_event_size(MAX_HTTP_MESSAGE_BYTES)
        .max_json_response_size(MAX_HTTP_MESSAGE_BYTES);
    let transport =
        StreamableHttpClientTransport::with_client(http::service_client(&setup.env)?, config);
    client()
        .serve(transport)
        .await
        .map_err(|error| excerpt::head(&error.to_string()))
}

/// The structured result, or else the text, or else the content blocks as they came.
fn value_of(result: CallToolResult) -> Value {
    let text = text_of(&result).map(Value::String);
    // The protocol wants an object, so servers wrap a plain text in one.
    let is_wrapped_text = |value: &Value| {
        value
            .as_object()
            .is_some_and(|fields| fields.len() == 1 && fields.values().next() == text.as_ref())
    };
    let structured = result
        .structured_content
        .filter(|value| !is_wrapped_text(value));
    structured.or(text).unwrap_or_else(|| json!(result.content))
}

/// The content, if all of it is text.
fn text_of(result: &CallToolResult) -> Option<String> {
    let texts = result
        .content
        .iter()
        .map(|block| Some(block.as_text()?.text.as_str()));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}
