// Wires the extension together. Nothing is started until the workspace is trusted.

import * as vscode from "vscode";
import { Binary } from "./binary";
import { registerAdapter } from "./debug/adapter";
import { registerCommands } from "./debug/commands";
import { registerReviews } from "./debug/reviews";
import { Sessions } from "./debug/sessions";
import { LanguageServer } from "./language";
import { Panel } from "./panel/panel";
import { registerApprovals } from "./views/approvals";
import { Projects } from "./views/projects";
import { registerRuns } from "./views/runs";

let server: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): void {
  if (vscode.workspace.isTrusted) {
    start(context);
  } else {
    restrict(true);
    context.subscriptions.push(vscode.workspace.onDidGrantWorkspaceTrust(() => start(context)));
  }
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

/** VS Code's own `isWorkspaceTrusted` is false for a while in every new window. */
function restrict(isRestricted: boolean): void {
  void vscode.commands.executeCommand("setContext", "holdpoint.isRestricted", isRestricted);
}

function start(context: vscode.ExtensionContext): void {
  restrict(false);
  const binary = new Binary(context.extensionPath);
  server = new LanguageServer(binary);
  const sessions = new Sessions();
  const projects = new Projects(binary, sessions);
  const panel = new Panel(context.extensionUri, server, sessions);
  context.subscriptions.push(
    server,
    sessions,
    projects,
    panel,
    registerAdapter(binary, server),
    registerCommands(projects, sessions, panel),
    registerReviews(sessions),
    registerApprovals(projects),
    registerRuns(projects),
  );
}
