//! `initialize`.

use std::path::PathBuf;

use lsp_types::{InitializeParams, InitializeResult, ServerInfo};

use crate::server::abilities::Abilities;
use crate::server::documents::Documents;
use crate::server::{Server, capabilities};

pub(crate) fn handle(server: &Server, params: InitializeParams) -> InitializeResult {
    let folders = folders(&params);
    let abilities = *server
        .abilities
        .get_or_init(|| Abilities::of(params.capabilities));
    server.update(|session| {
        session.documents = Documents::new(abilities.encoding);
        session.folders = folders;
    });
    server.take_options(&params.initialization_options.unwrap_or_default());
    tokio::spawn(server.clone().publish_diagnostics());
    tokio::spawn(server.clone().watch_files());
    tokio::spawn(server.clone().watch_runs());
    InitializeResult {
        capabilities: capabilities::offered(abilities.encoding),
        server_info: Some(ServerInfo {
            name: "holdpoint".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        }),
    }
}

#[expect(deprecated, reason = "Helix may give a root only as a path")]
fn folders(params: &InitializeParams) -> Vec<PathBuf> {
    let listed = params.workspace_folders.iter().flatten();
    let mut folders: Vec<_> = listed.filter_map(|it| it.uri.to_file_path().ok()).collect();
    if folders.is_empty() {
        let root = params
            .root_uri
            .as_ref()
            .and_then(|uri| uri.to_file_path().ok());
        folders.extend(root.or_else(|| params.root_path.as_ref().map(PathBuf::from)));
    }
    folders
}
