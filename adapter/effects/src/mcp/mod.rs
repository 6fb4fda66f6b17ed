//! The MCP servers of a run. Each starts on first use, and ends with the run.

mod config;
mod connection;
mod screen;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use holdpoint_language::permits::{Permits, whitelist_admits};
use holdpoint_protocol::call::ToolCall;
use holdpoint_protocol::{Category, Failure};
use rmcp::model::Tool;
use serde_json::Value;

use self::config::Config;
pub(crate) use self::config::FILE as CONFIG_FILE;
use self::connection::Connection;
use crate::{Context, Setup};

/// A server's name, and the variables that the permits pass to it: a child workflow that is
/// allowed fewer does not share its caller's server.
type Key = (String, Vec<String>);
/// Locked while the server starts, so that calls made at once share it.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Connection>>>>;

#[derive(Default)]
pub(crate) struct Servers(Mutex<BTreeMap<Key, Slot>>);

impl Servers {
    pub(crate) async fn call(
        &self,
        setup: &Setup,
        context: &Context,
        call: &ToolCall,
    ) -> Result<Value, Failure> {
        let path = call
            .tool
            .strip_prefix("mcp:")
            .and_then(|path| path.split_once('/'));
        let (server, tool) =
            path.ok_or_else(|| unknown_tool(format!("there is no tool `{}`", call.tool)))?;
        self.connect(setup, context, server)
            .await?
            .call(tool, &call.args)
            .await
    }

    /// The tools that a whitelist's pattern matches, with their ids.
    pub(crate) async fn tools(
        &self,
        setup: &Setup,
        context: &Context,
        pattern: &str,
    ) -> Result<Vec<(String, Tool)>, Failure> {
        let named = pattern
            .strip_prefix("mcp:")
            .and_then(|path| path.split_once('/'));
        let servers = match named {
            Some((server, _)) if !server.contains(['*', '?', '[']) => vec![server.to_owned()],
            // A pattern for any server asks for those that there are, which may be none.
            _ if !setup.root.join(CONFIG_FILE).exists() => Vec::new(),
            _ => {
                let config = Config::read(setup).map_err(|cause| unavailable(pattern, &cause))?;
                config.names().map(str::to_owned).collect()
            }
        };
        let mut found = Vec::new();
        for server in servers
            .iter()
            .filter(|server| may_use(&context.permits, server))
        {
            let connection = self.connect(setup, context, server).await?;
            let tools = connection
                .tools
                .iter()
                .map(|tool| (format!("mcp:{server}/{}", tool.name), tool.clone()));
            found.extend(tools.filter(|(id, _)| whitelist_admits([pattern], id)));
        }
        Ok(found)
    }

    pub(crate) async fn shutdown(&self) {
        let slots = std::mem::take(&mut *self.slots());
        let closing = slots.into_values().map(|slot| async move {
            let Some(connection) = slot.lock().await.take() else {
                return;
            };
            connection.deliver_cancellations().await;
            if let Some(connection) = Arc::into_inner(connection) {
                connection.close().await;
            }
        });
        futures_util::future::join_all(closing).await;
    }

    /// A server that has gone is started again.
    async fn connect(
        &self,
        setup: &Setup,
        context: &Context,
        server: &str,
    ) -> Result<Arc<Connection>, Failure> {
        let key = (server.to_owned(), context.permits.env.clone());
        let slot = Arc::clone(self.slots().entry(key).or_default());
        let mut slot = slot.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| connection.is_open()) {
            return Ok(Arc::clone(connection));
        }
        let entry = Config::read(setup).and_then(|config| config.server(server, &setup.env));
        let entry = entry.map_err(|cause| unavailable(server, &cause))?;
        let connection = Box::pin(Connection::open(setup, &context.permits, server, entry)).await?;
        Ok(Arc::clone(slot.insert(Arc::new(connection))))
    }

    fn slots(&self) -> MutexGuard<'_, BTreeMap<Key, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether the permits grant any tool of a server. One that they do not is never started.
fn may_use(permits: &Permits, server: &str) -> bool {
    let server = format!("mcp:{server}");
    permits
        .tools
        .granted()
        .any(|grant| whitelist_admits(grant.split('/').next(), &server))
}

fn unavailable(server: &str, cause: &str) -> Failure {
    let message = format!("the MCP server `{server}` is not available: {cause}");
    Failure::new("NIKA-MCP-001", Category::ToolError, message)
}

fn unknown_tool(message: String) -> Failure {
    Failure::new("NIKA-INVOKE-001", Category::ValidationError, message)
}
