// Draws a workflow's graph, and colours it by a run.

import type { RunState } from "../src/panel/messages";
import type { Graph, GraphNode } from "../src/protocol";
import { element, shape } from "./dom";
import { arrange, NODE } from "./layout";

/** Past these, laying out takes seconds, and the picture says nothing. */
const MOST = { tasks: 500, edges: 1500 };
/** A wide graph shrinks to fit, down to this, and then scrolls. */
const SMALLEST_ZOOM = 0.65;

/** Each status has a shape as well as a colour. These are strokes on a 16-unit square. */
const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2";
const ICONS = {
  pending: RING,
  running: "M8 2a6 6 0 1 0 6 6",
  waiting: "M5.5 3.5v9M10.5 3.5v9",
  success: "m3 8.5 3.5 3.5L13 4.5",
  failure: "m4 4 8 8M12 4l-8 8",
  skipped: "M3.5 8h9",
  cancelled: `${RING}M4 12l8-8`,
};

export class GraphView {
  private readonly note = element("p", "note");
  private readonly canvas = element("div", "canvas");
  readonly element = element("main", "graph", this.note, this.canvas);
  private readonly nodes = new Map<string, { box: HTMLElement; icon: SVGElement }>();
  private edges: { from: string; path: SVGElement }[] = [];
  private drawn = { file: "", json: "", width: 0 };
  private state: RunState = { tasks: {}, current: null, gates: [], waiting: 0 };

  constructor(private readonly onReveal: (task: string) => void) {
    new ResizeObserver(() => this.fit()).observe(this.element);
  }

  /** While the text is broken, the last good picture of the same file stays, dimmed. */
  draw(file: string, graph: Graph | null): void {
    const isTooLarge =
      graph !== null && (graph.nodes.length > MOST.tasks || graph.edges.length > MOST.edges);
    this.note.hidden = graph !== null && !isTooLarge;
    this.note.textContent = isTooLarge
      ? `Graphs are drawn up to ${MOST.tasks} tasks and ${MOST.edges} edges.`
      : "The graph is drawn once the workflow has no errors.";
    this.canvas.classList.toggle("stale", graph === null);

    const json = JSON.stringify(graph);
    if (file === this.drawn.file && (graph === null || json === this.drawn.json)) return;
    this.nodes.clear();
    this.edges = [];
    this.canvas.replaceChildren();
    this.drawn = { file, json, width: graph && !isTooLarge ? this.build(graph) : 0 };
    this.colour(this.state);
    this.fit();
  }

  colour(state: RunState): void {
    const hasMoved = state.current !== this.state.current;
    this.state = state;
    const statuses = new Map(Object.entries(state.tasks));
    for (const [id, { box, icon }] of this.nodes) {
      const status = statuses.get(id) ?? "pending";
      box.dataset.status = status;
      box.ariaLabel = `${id}, ${status}`;
      box.ariaCurrent = id === state.current ? "step" : null;
      icon.setAttribute("d", ICONS[status]);
    }
    for (const { from, path } of this.edges)
      path.classList.toggle("passed", statuses.get(from) === "success");
    if (hasMoved) this.scrollToStop();
  }

  /** Returns the picture's width. */
  private build(graph: Graph): number {
    const { width, height, nodes, edges } = arrange(graph);
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    const lines = shape("svg", {
      class: "edges",
      width: String(width),
      height: String(height),
      "aria-hidden": "true",
    });
    for (const { from, kind, line, head } of edges) {
      const paths = [shape("path", { d: line, "data-kind": kind }), shape("path", { d: head })];
      this.edges.push(...paths.map((path) => ({ from, path })));
      lines.append(...paths);
    }
    this.canvas.append(lines);
    for (const { node, x, y } of nodes) {
      const box = this.box(node);
      Object.assign(box.style, {
        left: `${x}px`,
        top: `${y}px`,
        width: `${NODE.width}px`,
        height: `${NODE.height}px`,
      });
      this.canvas.append(box);
    }
    return width;
  }

  private box(node: GraphNode): HTMLElement {
    const icon = shape("path", {});
    const status = shape("svg", { class: "status", viewBox: "0 0 16 16" });
    status.append(icon);
    const isGate = node.tool === "nika:prompt";
    const does = isGate ? ["gate"] : [node.verb, node.tool ?? node.workflow ?? node.model];
    const detail = [node.fan_out && "each", ...does].filter(Boolean).join(" · ");
    const box = element(
      "button",
      "task",
      status,
      element("span", "name", node.id),
      element("span", "detail", detail),
    );
    box.classList.toggle("is-gate", isGate);
    box.classList.toggle("fans-out", node.fan_out !== null);
    box.title = `${node.id}\n${detail}`;
    box.addEventListener("click", () => this.onReveal(node.id));
    this.nodes.set(node.id, { box, icon });
    return box;
  }

  private fit(): void {
    const zoom = this.element.clientWidth / (this.drawn.width || 1);
    this.canvas.style.zoom = String(Math.min(1, Math.max(SMALLEST_ZOOM, zoom)));
    this.scrollToStop();
  }

  private scrollToStop(): void {
    this.nodes
      .get(this.state.current ?? "")
      ?.box.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
