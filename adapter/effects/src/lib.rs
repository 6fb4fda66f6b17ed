//! The single calls of a Nika workflow: commands, builtins, models and MCP.
//!
//! Nothing here knows of tasks, retries or journals. The caller has judged the grant of a program
//! or tool; a call enforces the permits on files, hosts and variables. Every future is `Send`, runs
//! on any tokio runtime, and is cancelled by being dropped.

mod builtins;
mod context;
mod excerpt;
mod exec;
mod files;
mod http;
mod jq;
mod mcp;
mod models;
mod net;
mod process;
mod sandbox;
mod schema;
mod secrets;

use std::sync::OnceLock;

use holdpoint_protocol::Failure;
use holdpoint_protocol::call::{CommandCall, ToolCall};
use holdpoint_protocol::model::{ModelCall, ModelReply};
use serde_json::Value;

pub use context::{Context, Environment, Progress, Setup, Sink};
pub use models::{ProviderKey, check_cost_cap, provider_keys};
pub use sandbox::sandbox_backend;
pub use secrets::{EnvFileError, SecretSource, read_env_file, resolve_secret};

/// The calls of one run. Making one costs nothing: clients and servers start on first use.
pub struct Effects {
    setup: Setup,
    model_client: OnceLock<Result<reqwest::Client, String>>,
    servers: mcp::Servers,
}

impl Effects {
    pub fn new(mut setup: Setup) -> Self {
        // Servers run unconfined, so a workflow that could add one could leave its sandbox.
        setup.read_only.push(setup.root.join(mcp::CONFIG_FILE));
        Self { setup, model_client: OnceLock::new(), servers: mcp::Servers::default() }
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Runs a process to its end. Dropping the future ends it and all that it started.
    pub async fn command(&self, context: &Context, call: &CommandCall) -> Result<Value, Failure> {
        exec::run(&self.setup, context, call).await
    }

    /// Asks a model once, and again if its reply does not match the call's schema.
    ///
    /// A failure that cost tokens all the same carries their `Usage` in its `usage` detail.
    pub async fn model(&self, context: &Context, call: &ModelCall) -> Result<ModelReply, Failure> {
        models::ask(self, context, call).await
    }

    /// Calls a builtin or an MCP tool.
    pub async fn tool(&self, context: &Context, call: &ToolCall) -> Result<Value, Failure> {
        self.servers.call(&self.setup, context, call).await
    }

    /// Asks the run's MCP servers to stop. Dropping `self` ends them too, less politely.
    pub async fn shutdown(&self) {
        self.servers.shutdown().await;
    }
}

/// Takes over the process if it was started as a helper of another. `main` calls this first.
pub fn run_helper_if_asked() {
    process::supervise_if_asked();
}
