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
mod settings;
mod value;

use std::sync::OnceLock;

use holdpoint_protocol::Failure;
use holdpoint_protocol::call::{CommandCall, ToolCall};
use holdpoint_protocol::model::{ModelCall, ModelReply};
use serde_json::Value;

pub use builtins::FileChange;
pub use context::{Context, Environment, Progress, Setup, Sink};
pub use models::{ProviderKey, check_cost_cap, provider_keys};
pub use net::Resolver;
pub use sandbox::sandbox_backend;
pub use secrets::{SecretSource, resolve_secret};
pub use settings::{EnvFileError, read_env_file};

/// The calls of one run. Making one costs nothing: clients and servers start on first use.
pub struct Effects {
    setup: Setup,
    model_client: OnceLock<Result<reqwest::Client, String>>,
    servers: mcp::Servers,
    jq: jq::Jq,
    http: net::Http,
}

impl Effects {
    pub fn new(mut setup: Setup) -> Self {
        // Servers run unconfined, so a workflow that could add one could leave its sandbox.
        setup.read_only.push(setup.root.join(mcp::CONFIG_FILE));
        Self {
            setup,
            model_client: OnceLock::new(),
            servers: mcp::Servers::default(),
            jq: jq::Jq::default(),
            http: net::Http::new(Resolver::default()),
        }
    }

    /// Looks up the hosts of `nika:fetch` and `nika:notify` with `resolver`.
    pub fn with_resolver(mut self, resolver: Resolver) -> Self {
        self.http = net::Http::new(resolver);
        self
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Runs a process to its end. Dropping the future ends it and all that it started.
    pub async fn command(&self, context: &Context, call: &CommandCall) -> Result<Value, Failure> {
        exec::run(self, context, call).await
    }

    /// Asks a model once, and again if its reply does not match the call's schema.
    ///
    /// A failure that cost tokens all the same carries their `Usage` in its `usage` detail.
    pub async fn model(&self, context: &Context, call: &ModelCall) -> Result<ModelReply, Failure> {
        models::ask(self, context, call).await
    }

    /// Calls a builtin or an MCP tool.
    pub async fn tool(&self, context: &Context, call: &ToolCall) -> Result<Value, Failure> {
        if call.tool.starts_with("nika:") {
            builtins::call(self, context, call).await
        } else {
            self.servers.call(&self.setup, context, call).await
        }
    }

    /// What `call` would do to a file, without doing it; nothing for any tool but `nika:write`,
    /// `nika:edit` and `nika:remove_file`. This reads the disk on the calling thread.
    pub fn preview(
        &self,
        context: &Context,
        call: &ToolCall,
    ) -> Result<Option<FileChange>, Failure> {
        builtins::preview(
            call,
            &files::Files::new(&self.setup, context.permits.clone()),
        )
    }

    /// The value of the `extract:` binding `name`: what its jq `program` makes of a task's `output`.
    pub async fn extract(
        &self,
        context: &Context,
        name: &str,
        program: &str,
        output: &Value,
    ) -> Result<Value, Failure> {
        let value = self.jq.run(program, output, context.start()).await;
        value.map_err(|error| error.in_binding(name))
    }

    /// Asks the run's MCP servers to stop. Dropping `self` ends them too, less politely.
    pub async fn shutdown(&self) {
        self.servers.shutdown().await;
    }
}

/// Takes over the process if it was started as a helper of another. `main` calls this first.
pub fn run_helper_if_asked() {
    process::supervise_if_asked();
    jq::serve_if_asked();
}
