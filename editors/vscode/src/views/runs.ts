// The Runs view: this project's journals and the resident's jobs, newest first.

import * as vscode from "vscode";
import type { Projects, RunEntry } from "./projects";
import { Rows } from "./rows";

/** For each status: its icon, the icon's colour, and what can be done with a run of our own. */
const STATUSES: Record<RunEntry["status"], [string, string, string]> = {
  queued: ["clock", "descriptionForeground", ""],
  running: ["play-circle", "charts.blue", "attach"],
  paused: ["debug-pause", "charts.yellow", "resume replay"],
  interrupted: ["warning", "charts.yellow", "resume replay"],
  success: ["pass", "charts.green", "replay"],
  succeeded: ["pass", "charts.green", "replay"],
  failure: ["error", "charts.red", "resume replay"],
  failed: ["error", "charts.red", "resume replay"],
  cancelled: ["circle-slash", "descriptionForeground", "replay"],
};

const WHEN = new Intl.DateTimeFormat(vscode.env.language, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export function registerRuns(projects: Projects): vscode.Disposable {
  const rows = new Rows<RunEntry>();
  const view = vscode.window.createTreeView("holdpoint.runs", {
    treeDataProvider: {
      onDidChangeTreeData: rows.onDidChange,
      getChildren: (run?: RunEntry) => (run ? [] : rows.all),
      getTreeItem,
    },
  });
  let latest = 0;
  const read = async () => {
    if (!view.visible) return;
    const turn = ++latest;
    // The Approvals view says so when the binary cannot be asked.
    const runs = await projects.runs().catch(() => []);
    if (turn === latest) rows.replace(runs);
  };
  return vscode.Disposable.from(
    rows,
    view,
    view.onDidChangeVisibility(read),
    projects.onDidChange(read),
  );
}

function getTreeItem({ workflow, status, startedAt, trace, job }: RunEntry): vscode.TreeItem {
  const [icon, colour, actions] = STATUSES[status];
  const kind = job === undefined ? "" : "job · ";
  const item = new vscode.TreeItem(workflow);
  item.id = item.tooltip = job ?? trace ?? undefined;
  item.description = `${kind}${status} · ${WHEN.format(new Date(startedAt))}`;
  item.iconPath = new vscode.ThemeIcon(icon, new vscode.ThemeColor(colour));
  // Only the resident continues a job.
  item.contextValue = job === undefined ? actions : "attach";
  return item;
}
