// Asks the binary what waits and what has run in each workspace folder, and at its resident.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Binary } from "../binary";
import type { Sessions } from "../debug/sessions";
import type { Gate, Job, Journal, ShownJournal } from "../protocol";
import { explain } from "../text";

/** A run writes often. Changes within this many milliseconds are looked at together. */
const SETTLE_MS = 300;
/** A resident elsewhere changes no file here, and nor does a process that dies. */
const POLL_MS = 15_000;
const MOST_RUNS = 200;

export interface Waiting {
  folder: string;
  gate: Gate;
}

export interface RunEntry {
  folder: string;
  workflow: string;
  status: Journal["status"] | Job["status"];
  startedAt: string;
  trace: string | null;
  job?: string;
}

export class Projects implements vscode.Disposable {
  waiting: Waiting[] = [];
  /** Why the list of gates may be short. */
  problems: string[] = [];
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changes.event;
  private readonly poll = setInterval(() => this.refreshSoon(), POLL_MS);
  private timer: NodeJS.Timeout | undefined;
  private latest = Promise.resolve();
  private readonly subscriptions: vscode.Disposable;

  constructor(
    private readonly binary: Binary,
    sessions: Sessions,
  ) {
    const soon = () => this.refreshSoon();
    const watcher = vscode.workspace.createFileSystemWatcher("**/{.nika/traces/*,.holdpoint/url}");
    this.subscriptions = vscode.Disposable.from(
      this.changes,
      watcher,
      watcher.onDidCreate(soon),
      watcher.onDidChange(soon),
      watcher.onDidDelete(soon),
      vscode.workspace.onDidChangeWorkspaceFolders(soon),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("holdpoint")) soon();
      }),
      sessions.onDidChange(({ what }) => {
        if (what === "gates" || what === "end") soon();
      }),
      vscode.commands.registerCommand("holdpoint.refresh", () => this.refresh()),
    );
    void this.refresh();
  }

  /** Refreshes take turns, so that an older list never replaces a newer one. */
  refresh(): Promise<void> {
    return (this.latest = this.latest.then(() => this.readGates()));
  }

  /** The newest runs, each once however often it was resumed. */
  async runs(): Promise<RunEntry[]> {
    const runs = (await Promise.all(folders().map((folder) => this.runsIn(folder)))).flat();
    const once = new Map(runs.map((run) => [run.job ?? run.trace, run]));
    return [...once.values()]
      .sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt))
      .slice(0, MOST_RUNS);
  }

  journal(folder: string, trace: string): Promise<ShownJournal> {
    return this.binary.json(folder, ["trace", "show", trace]);
  }

  dispose(): void {
    clearInterval(this.poll);
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }

  private refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      void this.latest.then(() => {
        this.timer = undefined;
        return this.refresh();
      });
    }, SETTLE_MS);
  }

  private async readGates(): Promise<void> {
    const waiting = new Map<string, Waiting>();
    const problems = new Set<string>();
    for (const folder of folders()) {
      const lists = await Promise.allSettled([
        this.binary.json<Gate[]>(folder, ["gates"]),
        this.askResident<Gate[]>(folder, "gates"),
      ]);
      for (const list of lists) {
        if (list.status === "rejected") {
          problems.add(explain(list.reason));
        } else {
          list.value?.forEach((gate) => waiting.set(gate.digest, { folder, gate }));
        }
      }
    }
    this.waiting = [...waiting.values()];
    this.problems = [...problems];
    this.changes.fire();
  }

  private async runsIn(folder: string): Promise<RunEntry[]> {
    const [journals, page] = await Promise.all([
      this.binary.json<Journal[]>(folder, ["trace", "ls"]),
      // The Approvals view says so when the resident does not answer.
      this.askResident<{ jobs: Job[] }>(folder, "ls").catch(() => undefined),
    ]);
    const jobs = page?.jobs ?? [];
    const ofJobs = new Set(jobs.map((job) => job.trace));
    const own = journals.filter(
      (run) => !run.superseded_by && !run.parent_trace && !ofJobs.has(run.trace),
    );
    return [
      ...own.map((run) => ({ ...run, folder, startedAt: run.started_at })),
      ...jobs.map((job) => ({ ...job, folder, startedAt: job.createdAt, job: job.id })),
    ];
  }

  /** Resolves to nothing if the folder has no resident and the settings name none. */
  private async askResident<T>(folder: string, command: "gates" | "ls"): Promise<T | undefined> {
    const { url, tokenFile } = resident();
    if (!url && !existsSync(join(folder, ".holdpoint", "url"))) return undefined;
    const flags = [
      ...(url ? ["--url", url] : []),
      ...(tokenFile ? ["--token-file", tokenFile] : []),
    ];
    return this.binary.json<T>(folder, ["jobs", command, ...flags]);
  }
}

/** The resident that the user's settings name, as an attach configuration spells it. */
export function resident(): { url?: string; tokenFile?: string } {
  const settings = vscode.workspace.getConfiguration("holdpoint.resident");
  return {
    url: settings.get<string>("url", "") || undefined,
    tokenFile: settings.get<string>("tokenFile", "") || undefined,
  };
}

function folders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
}
