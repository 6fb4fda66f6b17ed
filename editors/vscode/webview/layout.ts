// Places a graph's tasks and routes its edges, with dagre.

import {
  type EdgeLabel,
  Graph as Dagre,
  type GraphLabel,
  layout,
  type NodeLabel,
  type Point,
} from "@dagrejs/dagre";
import type { Graph, GraphNode } from "../src/protocol";

export const NODE = { width: 200, height: 48 };
const ARROW = 6;

export interface Layout {
  width: number;
  height: number;
  /** With each one's top left corner. */
  nodes: (Point & { node: GraphNode })[];
  /** With SVG path data for the line and for its head. */
  edges: { from: string; kind: string; line: string; head: string }[];
}

export function arrange(graph: Graph): Layout {
  const dagre = new Dagre<GraphLabel, NodeLabel, EdgeLabel>();
  dagre.setGraph({ nodesep: 24, ranksep: 40, edgesep: 16, marginx: 24, marginy: 20 });
  // Tasks go in by number, since dagre keeps them in plain objects, where some names are special.
  const keys = new Map(graph.nodes.map((node, index) => [node.id, `n${index}`]));
  const key = (id: string) => keys.get(id) ?? "";
  // Several bindings between two tasks make one line.
  const edges = [...new Map(graph.edges.map((edge) => [`${edge.from} ${edge.to}`, edge])).values()];
  for (const { id } of graph.nodes) dagre.setNode(key(id), { ...NODE });
  for (const { from, to } of edges) dagre.setEdge(key(from), key(to), {});
  layout(dagre);

  const { width = 0, height = 0 } = dagre.graph();
  return {
    width,
    height,
    nodes: graph.nodes.map((node) => {
      const { x = 0, y = 0 } = dagre.node(key(node.id));
      return { node, x: x - NODE.width / 2, y: y - NODE.height / 2 };
    }),
    edges: edges.map(({ from, to, kind }) => ({
      from,
      kind,
      ...curve(dagre.edge(key(from), key(to)).points ?? []),
    })),
  };
}

/** Rounds the corners of a route, and puts a head on its end. */
function curve(points: Point[]): { line: string; head: string } {
  const at = ({ x, y }: Point) => `${x} ${y}`;
  const segments = points.map((point, index) => {
    const next = points[index + 1];
    if (index === 0) return `M ${at(point)}`;
    if (!next) return `L ${at(point)}`;
    return `Q ${at(point)} ${at({ x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 })}`;
  });
  const [before, tip] = points.slice(-2);
  if (!before || !tip) return { line: "", head: "" };
  const angle = Math.atan2(before.y - tip.y, before.x - tip.x);
  const barb = (turn: number) =>
    at({ x: tip.x + ARROW * Math.cos(angle + turn), y: tip.y + ARROW * Math.sin(angle + turn) });
  return { line: segments.join(" "), head: `M ${barb(0.5)} L ${at(tip)} L ${barb(-0.5)}` };
}
