// The Approvals view, and its count in the activity bar and the status bar.

import * as vscode from "vscode";
import type { Action } from "../protocol";
import { inert } from "../text";
import type { Projects, Waiting } from "./projects";
import { Rows } from "./rows";

type Row = Waiting | Action;

export function registerApprovals(projects: Projects): vscode.Disposable {
  const rows = new Rows<Waiting>();
  const view = vscode.window.createTreeView<Row>("holdpoint.approvals", {
    treeDataProvider: {
      onDidChangeTreeData: rows.onDidChange,
      getChildren: (row) => (row ? ("gate" in row ? row.gate.releases : []) : rows.all),
      getTreeItem: (row) => ("gate" in row ? gateItem(row) : actionItem(row)),
    },
  });
  const status = vscode.window.createStatusBarItem(
    "holdpoint.waiting",
    vscode.StatusBarAlignment.Left,
  );
  status.name = "Holdpoint Approvals";
  status.command = "holdpoint.approvals.focus";

  const counting = projects.onDidChange(() => {
    rows.replace(projects.waiting);
    const count = projects.waiting.length;
    const tooltip = count === 1 ? "1 gate is waiting" : `${count} gates are waiting`;
    view.badge = { value: count, tooltip };
    view.message = inert(projects.problems.join("\n"));
    status.text = `$(debug-pause) ${count} waiting`;
    status.tooltip = tooltip;
    if (count > 0) {
      status.show();
    } else {
      status.hide();
    }
  });
  return vscode.Disposable.from(rows, view, status, counting);
}

function gateItem(waiting: Waiting): vscode.TreeItem {
  const { digest, task, message, releases, job } = waiting.gate;
  const { Expanded, None } = vscode.TreeItemCollapsibleState;
  const item = new vscode.TreeItem(task, releases.length > 0 ? Expanded : None);
  item.id = digest;
  item.description = job === undefined ? message : `job · ${message}`;
  item.tooltip = message;
  item.iconPath = new vscode.ThemeIcon("debug-pause", new vscode.ThemeColor("charts.yellow"));
  item.contextValue = "gate";
  item.command = { command: "holdpoint.openGate", title: "Open", arguments: [waiting] };
  return item;
}

function actionItem({ task, summary }: Action): vscode.TreeItem {
  const item = new vscode.TreeItem(task);
  item.description = item.tooltip = summary;
  item.iconPath = new vscode.ThemeIcon("arrow-small-right");
  return item;
}
