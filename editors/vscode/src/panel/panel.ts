// The panel beside the text: a workflow's graph, coloured by its run, above the gates that wait.

import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { openWorkflow } from "../debug/adapter";
import type { Change, Run, Sessions } from "../debug/sessions";
import type { LanguageServer } from "../language";
import type { FromWebview, ToWebview } from "./messages";

/** A fast run reports thousands of changes a second. They are drawn at most this often. */
const FRAME_MS = 40;

export class Panel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private workflow: vscode.Uri | undefined;
  /** The run that is shown. It stays after it has ended, for its colours. */
  private run: Run | undefined;
  /** Tickets that have opened the panel once. If it is closed, they do not open it again. */
  private readonly announced = new Set<string>();
  private frame: NodeJS.Timeout | undefined;
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly server: LanguageServer,
    private readonly sessions: Sessions,
  ) {
    this.subscriptions = vscode.Disposable.from(
      vscode.commands.registerCommand("holdpoint.showGraph", () => {
        this.followEditor();
        void this.open({ preserveFocus: true });
      }),
      sessions.onDidChange((change) => this.followRun(change)),
      vscode.debug.onDidChangeActiveDebugSession((session) => {
        const run = sessions.of(session);
        if (run) this.select(run);
      }),
      vscode.window.onDidChangeActiveTextEditor(() => this.followEditor()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.fsPath === this.workflow?.fsPath) void this.drawGraph();
      }),
    );
  }

  showRun(run: Run): void {
    this.select(run);
    void this.open({ preserveFocus: false });
  }

  dispose(): void {
    clearTimeout(this.frame);
    this.panel?.dispose();
    this.subscriptions.dispose();
  }

  private followRun({ run, what }: Change): void {
    if (what === "end") this.announced.clear();
    const fresh =
      what === "gates" ? run.gates.filter(({ digest }) => !this.announced.has(digest)) : [];
    fresh.forEach(({ digest }) => this.announced.add(digest));
    if (fresh.length > 0 || run === this.run || (!this.isLive() && !run.hasEnded)) this.select(run);
    // The keyboard stays where it is, so that no keystroke meant for the text can answer.
    if (fresh.length > 0) void this.open({ preserveFocus: true });
  }

  /** A live run keeps the panel, even while it is stopped in a child workflow's file. */
  private followEditor(): void {
    const workflow = openWorkflow();
    if (workflow && !this.isLive()) this.showWorkflow(workflow);
  }

  private isLive(): boolean {
    return this.run?.hasEnded === false;
  }

  private select(run: Run): void {
    this.run = run;
    if (run.workflow) this.showWorkflow(vscode.Uri.file(run.workflow));
    this.drawRunSoon();
  }

  private showWorkflow(workflow: vscode.Uri): void {
    if (workflow.fsPath === this.workflow?.fsPath) return;
    this.workflow = workflow;
    void this.drawGraph();
    this.drawRunSoon();
  }

  private async open({ preserveFocus }: { preserveFocus: boolean }): Promise<void> {
    // The text comes first, or else it would open on top of the panel when the run stops.
    const text = this.editor(openWorkflow()) ?? (await this.showText({ preserveFocus: true }));
    if (this.panel) {
      this.panel.reveal(undefined, preserveFocus);
    } else {
      const viewColumn =
        text?.viewColumn === vscode.ViewColumn.One
          ? vscode.ViewColumn.Two
          : vscode.ViewColumn.Beside;
      this.panel = this.create({ viewColumn, preserveFocus });
    }
  }

  private create(place: {
    viewColumn: vscode.ViewColumn;
    preserveFocus: boolean;
  }): vscode.WebviewPanel {
    const assets = vscode.Uri.joinPath(this.extension, "dist", "webview");

    const panel = vscode.window.createWebviewPanel("holdpoint.graph", "Graph", place, {
      enableScripts: true,
      localResourceRoots: [assets],
    });
    panel.iconPath = vscode.Uri.joinPath(this.extension, "media", "file.svg");
    panel.webview.html = page(panel.webview, assets);
    panel.webview.onDidReceiveMessage((message: FromWebview) => this.receive(message));
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private async receive(message: FromWebview): Promise<void> {
    switch (message.type) {
      case "ready":
        this.drawRunSoon();
        return this.drawGraph();
      case "reveal":
        return this.reveal(message.task);
      case "answer": {
        const run = this.sessions.asking(message.digest);
        return run && this.sessions.answer(run, message.digest, message.value, message.reason);
      }
      case "continue":
        return this.run && this.sessions.continue(this.run);
    }
  }

  private async reveal(task: string): Promise<void> {
    const { workflow } = this;
    const start = workflow && (await this.server.describe(workflow))?.spans[task]?.start;
    if (!start) return;
    await this.showText({
      selection: new vscode.Range(start.line, start.character, start.line, start.character),
    });
  }

  private editor(file: vscode.Uri | undefined): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(
      ({ document }) => document.uri.fsPath === file?.fsPath,
    );
  }

  /** Resolves to nothing if the file is not here, as a remote job's is not. */
  private async showText(
    options: vscode.TextDocumentShowOptions,
  ): Promise<vscode.TextEditor | undefined> {
    const viewColumn = this.editor(this.workflow)?.viewColumn ?? vscode.ViewColumn.One;
    const shown =
      this.workflow && vscode.window.showTextDocument(this.workflow, { viewColumn, ...options });
    return shown?.then(undefined, () => undefined);
  }

  private async drawGraph(): Promise<void> {
    const { workflow, panel } = this;
    if (!workflow || !panel) return;
    const graph = (await this.server.describe(workflow))?.graph ?? null;
    if (workflow !== this.workflow || panel !== this.panel) return;
    panel.title = `Graph: ${basename(workflow.fsPath)}`;
    this.post({ type: "graph", file: workflow.fsPath, graph });
  }

  private drawRunSoon(): void {
    this.frame ??= setTimeout(() => {
      this.frame = undefined;
      const run =
        this.isLive() || this.run?.workflow === this.workflow?.fsPath ? this.run : undefined;
      const { tasks = {}, current = null, gates = [], waiting = 0, notice } = run ?? {};
      this.post({ type: "run", state: { tasks, current, gates, waiting, notice } });
    }, FRAME_MS);
  }

  private post(message: ToWebview): void {
    void this.panel?.webview.postMessage(message);
  }
}

/** The page holds no workflow text. That arrives in messages, and is only ever set as text. */
function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) =>
    webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    `style-src 'nonce-${nonce}'`,
    `script-src 'nonce-${nonce}'`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <link rel="stylesheet" nonce="${nonce}" href="${asset("style.css")}">
  </head>
  <body><script nonce="${nonce}" src="${asset("main.js")}"></script></body>
</html>`;
}
