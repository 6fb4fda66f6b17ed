// What the binary says, as far as the extension and its webview read it.

/** A question that waits, from `holdpoint gates --json` or the `holdpoint/gates` event. */
export interface Gate {
  digest: string;
  /** A step such as `review[2]/approve`. */
  task: string;
  message: string;
  mode: "confirm" | "input" | "choice";
  choices?: string[];
  releases: Action[];
  trace: string;
  job?: string;
  /** Only a debug session spells this out. */
  expires?: string;
}

/** A side effect that an answer releases, as it will run. */
export interface Action {
  task: string;
  summary: string;
  call: unknown;
}

/** A journal, from `holdpoint trace ls --json`. */
export interface Journal {
  trace: string;
  workflow: string;
  status: "running" | "paused" | "interrupted" | "success" | "failure" | "cancelled";
  started_at: string;
  superseded_by?: string;
  parent_trace?: string;
}

/** A journal, from `holdpoint trace show --json`. */
export interface ShownJournal extends Journal {
  /** The side effects that started and never settled. */
  outcome_unknown: string[];
}

/** A resident's job, from `holdpoint jobs ls --json`. */
export interface Job {
  id: string;
  workflow: string;
  status: "queued" | "running" | "paused" | "interrupted" | "succeeded" | "failed" | "cancelled";
  createdAt: string;
  trace: string | null;
}

export type TaskStatus = "running" | "waiting" | "success" | "failure" | "skipped" | "cancelled";

/** The `holdpoint/tasks` event. */
export interface TasksEvent {
  workflow: string;
  reset: boolean;
  tasks: Record<string, TaskStatus>;
  current: string | null;
}

/** The `holdpoint/review` event. */
export interface ReviewEvent {
  task: string;
  files: { path: string; before: string | null; after: string | null }[];
}

/** The answer to `nika/semanticDocument`. */
export interface SemanticDocument {
  /** Null while the workflow has errors. */
  graph: Graph | null;
  spans: Record<string, { start: { line: number; character: number } }>;
}

/** One item of the answer to `holdpoint/inputs`. */
export interface Input {
  name: string;
  type: string;
  required: boolean;
  description?: string | null;
}

export interface Graph {
  workflow: string;
  nodes: GraphNode[];
  edges: { from: string; to: string; kind: string }[];
}

export interface GraphNode {
  id: string;
  verb: string;
  tool?: string;
  workflow?: string;
  model?: string;
  fan_out: object | null;
}

/** The argument of the language server's lens commands. */
export interface Lens {
  uri: string;
  trace?: string;
  digest?: string;
}
