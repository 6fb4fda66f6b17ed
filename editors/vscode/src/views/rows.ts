// A view's top rows, which are redrawn only when they differ.
//
// VS Code forgets a row's commands while it redraws, so a needless redraw can swallow a click.

import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";

export class Rows<Row> implements vscode.Disposable {
  all: Row[] = [];
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;

  replace(rows: Row[]): void {
    if (isDeepStrictEqual(rows, this.all)) return;
    this.all = rows;
    this.changes.fire();
  }

  dispose(): void {
    this.changes.dispose();
  }
}
