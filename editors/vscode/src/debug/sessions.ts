// Keeps what each debug session has said about its run, and carries answers back to it.

import * as vscode from "vscode";
import type { Notice } from "../panel/messages";
import type { Gate, ReviewEvent, TasksEvent, TaskStatus } from "../protocol";
import { explain } from "../text";

/** The thread on which the adapter announces every stop. */
const CURSOR = 1;

export interface Run {
  readonly session: vscode.DebugSession;
  workflow?: string;
  tasks: Record<string, TaskStatus>;
  /** The task at which the run is stopped. */
  current: string | null;
  /** The oldest of the gates that wait. */
  gates: Gate[];
  waiting: number;
  review?: ReviewEvent;
  /** What became of the last answer given at this stop. */
  notice?: Notice;
  hasEnded: boolean;
}

export interface Change {
  run: Run;
  what: "tasks" | "gates" | "review" | "cursor" | "end";
}

type Message =
  | { event: "holdpoint/tasks"; body: TasksEvent }
  | { event: "holdpoint/gates"; body: { gates: Gate[]; total: number } }
  | { event: "holdpoint/review"; body: ReviewEvent }
  | { event: "stopped"; body: { reason: string } }
  | { event?: "continued" };

export class Sessions implements vscode.Disposable {
  private readonly runs = new Set<Run>();
  private readonly changes = new vscode.EventEmitter<Change>();
  readonly onDidChange = this.changes.event;
  private readonly subscriptions = vscode.Disposable.from(
    this.changes,
    vscode.debug.registerDebugAdapterTrackerFactory("holdpoint", {
      createDebugAdapterTracker: (session) => this.track(session),
    }),
  );

  /** The run that waits at this ticket. */
  asking(digest: string): Run | undefined {
    return [...this.runs].find((run) => run.gates.some((gate) => gate.digest === digest));
  }

  /** The run whose gates are in this journal. */
  writing(trace: string): Run | undefined {
    return [...this.runs].find((run) => run.gates[0]?.trace === trace);
  }

  of(session: vscode.DebugSession | undefined): Run | undefined {
    return [...this.runs].find((run) => run.session.id === session?.id);
  }

  /** Answers this ticket and no other. The run stays stopped. */
  async answer(run: Run, ticket: string, value: boolean | string, reason?: string): Promise<void> {
    const task = run.gates.find((gate) => gate.digest === ticket)?.task;
    if (task === undefined) return;
    try {
      await run.session.customRequest("holdpoint/answer", { ticket, value, reason });
      run.notice = { kind: "answered", task, value };
    } catch (error) {
      // A second click may race the first, and its refusal is no news.
      if (run.notice?.kind === "answered" && run.notice.task === task) return;
      run.notice = { kind: "refused", message: explain(error) };
    }
    this.changes.fire({ run, what: "cursor" });
  }

  async continue(run: Run): Promise<void> {
    await run.session.customRequest("continue", { threadId: CURSOR });
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private track(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const run: Run = { session, tasks: {}, current: null, gates: [], waiting: 0, hasEnded: false };
    this.runs.add(run);
    const end = () => {
      if (!this.runs.delete(run)) return;
      Object.assign(run, {
        current: null,
        gates: [],
        waiting: 0,
        review: undefined,
        notice: undefined,
        hasEnded: true,
      });
      this.changes.fire({ run, what: "end" });
    };
    return {
      onDidSendMessage: (message: Message) => {
        const what = run.hasEnded ? undefined : apply(run, message);
        if (what) this.changes.fire({ run, what });
      },
      onWillStopSession: end,
      onExit: end,
    };
  }
}

function apply(run: Run, message: Message): Change["what"] | undefined {
  switch (message.event) {
    case "holdpoint/tasks": {
      const { workflow, reset, tasks, current } = message.body;
      Object.assign(run, {
        workflow,
        current,
        tasks: Object.assign(reset ? {} : run.tasks, tasks),
      });
      return "tasks";
    }
    case "holdpoint/gates":
      run.gates = message.body.gates;
      run.waiting = message.body.total;
      return "gates";
    case "holdpoint/review":
      run.review = message.body;
      return "review";
    case "stopped":
      if (message.body.reason !== "review") run.review = undefined;
      // A refusal explains the renewed ticket that this stop may be for.
      if (run.notice?.kind === "answered") run.notice = undefined;
      return "cursor";
    case "continued":
      run.review = run.notice = undefined;
      return "cursor";
    default:
      return undefined;
  }
}
