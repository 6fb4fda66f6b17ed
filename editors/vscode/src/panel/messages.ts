// What the extension and its webview say to each other.

import type { Gate, Graph, TaskStatus } from "../protocol";

export type Notice =
  | { kind: "answered"; task: string; value: boolean | string }
  | { kind: "refused"; message: string };

export interface RunState {
  tasks: Record<string, TaskStatus>;
  current: string | null;
  /** The oldest of the gates that wait. */
  gates: Gate[];
  waiting: number;
  notice?: Notice;
}

export type ToWebview =
  /** The graph is null while the workflow cannot be checked clean. */
  { type: "graph"; file: string; graph: Graph | null } | { type: "run"; state: RunState };

export type FromWebview =
  | { type: "ready" }
  | { type: "reveal"; task: string }
  | { type: "answer"; digest: string; value: boolean | string; reason?: string }
  | { type: "continue" };
