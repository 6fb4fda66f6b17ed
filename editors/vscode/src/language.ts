// Runs `holdpoint lsp`.

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient } from "vscode-languageclient/node";
import type { Binary } from "./binary";
import type { Input, SemanticDocument } from "./protocol";

export class LanguageServer implements vscode.Disposable {
  private readonly log = vscode.window.createOutputChannel("Holdpoint", { log: true });
  private readonly subscriptions: vscode.Disposable;
  /** Resolves to nothing if the server could not start, which the client reports itself. */
  private client: Promise<LanguageClient | undefined>;

  constructor(private readonly binary: Binary) {
    this.client = this.start();
    this.subscriptions = vscode.Disposable.from(
      vscode.commands.registerCommand("holdpoint.restartServer", () => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("holdpoint.path")) this.restart();
        else if (change.affectsConfiguration("holdpoint.lints")) void this.reconfigure();
      }),
    );
  }

  describe(uri: vscode.Uri): Promise<SemanticDocument | undefined> {
    return this.ask("nika/semanticDocument", uri);
  }

  inputs(uri: vscode.Uri): Promise<Input[] | undefined> {
    return this.ask("holdpoint/inputs", uri);
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client
      ?.dispose()
      .catch((error: unknown) => this.log.warn("The server did not stop:", error));
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Resolves to nothing if the file or the server is not there. */
  private async ask<T>(method: string, uri: vscode.Uri): Promise<T | undefined> {
    const client = await this.client;
    try {
      return (await client?.sendRequest<T | null>(method, { uri: uri.toString() })) ?? undefined;
    } catch (error) {
      this.log.warn(`No answer to ${method} for ${uri.fsPath}:`, error);
      return undefined;
    }
  }

  /** Has the server ask for its settings again. */
  private async reconfigure(): Promise<void> {
    const client = await this.client;
    await client?.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
  }

  private restart(): void {
    this.client = this.stop().then(() => this.start());
  }

  private async start(): Promise<LanguageClient | undefined> {
    const client = new LanguageClient(
      "holdpoint",
      "Holdpoint",
      { command: this.binary.path, args: ["lsp"] },
      {
        documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "nika" })),

        outputChannel: this.log,
      },
    );
    return client.start().then(
      () => client,
      () => undefined,
    );
  }
}
