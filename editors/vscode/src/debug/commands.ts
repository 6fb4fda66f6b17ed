// The commands that start a debug session, for lenses, menus and views alike.

import { resolve } from "node:path";
import * as vscode from "vscode";
import type { Panel } from "../panel/panel";
import type { Lens } from "../protocol";
import { inert } from "../text";
import { type Projects, type RunEntry, resident, type Waiting } from "../views/projects";
import { configurationFor, openWorkflow } from "./adapter";
import { askForRecovery } from "./recovery";
import type { Sessions } from "./sessions";

export function registerCommands(
  projects: Projects,
  sessions: Sessions,
  panel: Panel,
): vscode.Disposable {
  /** Tickets whose sessions are starting, so that a double click starts only one. */
  const opening = new Set<string>();

  /** Brings a gate before the person, with what it releases. Answering is a separate act. */
  async function openGate(given?: Waiting): Promise<void> {
    const waiting = given ?? (await pickGate(projects));
    if (!waiting || opening.has(waiting.gate.digest)) return;
    const { folder, gate } = waiting;
    const run = sessions.asking(gate.digest) ?? sessions.writing(gate.trace);
    if (run) {
      panel.showRun(run);
    } else {
      opening.add(gate.digest);
      const started =
        gate.job === undefined
          ? takeUp(folder, gate.trace)
          : attachToJob(folder, gate.task, gate.job);
      await started.finally(() => opening.delete(gate.digest));
    }
  }

  /** A run that another process holds can only be followed. */
  async function takeUp(folder: string, trace: string): Promise<void> {
    const { status, workflow, outcome_unknown } = await projects.journal(folder, trace);
    if (status === "running") return start(folder, workflow, "attach", { run: trace });
    const told = await askForRecovery(outcome_unknown);
    if (told) await start(folder, workflow, "launch", { resume: trace, ...told });
  }

  async function resume({ trace, digest }: Lens): Promise<void> {
    const waiting = projects.waiting.find(({ gate }) => gate.digest === digest);
    if (waiting) return openGate(waiting);
    // A project keeps its journals in `.nika/traces`.
    if (trace !== undefined) await takeUp(resolve(trace, "../../.."), trace);
  }

  const register = vscode.commands.registerCommand;
  return vscode.Disposable.from(
    register("holdpoint.run", (target?: Lens | vscode.Uri) => launch(target, { noDebug: true })),
    register("holdpoint.debug", (target?: Lens | vscode.Uri) => launch(target, {})),
    register("holdpoint.resume", resume),
    register("holdpoint.openGate", openGate),
    register(
      "holdpoint.resumeRun",
      ({ folder, trace }: RunEntry) => trace && takeUp(folder, trace),
    ),
    register("holdpoint.replayRun", (run: RunEntry) =>
      start(run.folder, run.workflow, "launch", { replay: run.trace, stopOnEntry: true }),
    ),
    register("holdpoint.attachRun", ({ folder, workflow, trace, job }: RunEntry) =>
      job === undefined
        ? start(folder, workflow, "attach", { run: trace })
        : attachToJob(folder, workflow, job),
    ),
  );
}

async function launch(
  target: Lens | vscode.Uri | undefined,
  options: vscode.DebugSessionOptions,
): Promise<void> {
  const uri =
    target instanceof vscode.Uri ? target : target ? vscode.Uri.parse(target.uri) : openWorkflow();
  if (uri)
    await vscode.debug.startDebugging(
      vscode.workspace.getWorkspaceFolder(uri),
      configurationFor(uri),
      options,
    );
}

async function start(
  cwd: string,
  name: string,
  request: "launch" | "attach",
  subject: object,
): Promise<void> {
  const folder = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd));
  await vscode.debug.startDebugging(folder, { type: "holdpoint", request, name, cwd, ...subject });
}

function attachToJob(folder: string, name: string, job: string): Promise<void> {
  return start(folder, name, "attach", { job, ...resident() });
}

async function pickGate(projects: Projects): Promise<Waiting | undefined> {
  await projects.refresh();
  const items = projects.waiting.map((waiting) => ({
    label: inert(waiting.gate.task),
    detail: inert(waiting.gate.message),
    waiting,
  }));
  const placeHolder = items.length > 0 ? "The gate to open" : "No run is waiting for an answer";
  return (await vscode.window.showQuickPick(items, { placeHolder, matchOnDetail: true }))?.waiting;
}
