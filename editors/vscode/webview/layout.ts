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
const MARGIN = 24;
const ARROW = 5;
/** Between an arrow and its task, which leaves room for the ring around the stop. */
const GAP = 6;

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
  dagre.setGraph({ nodesep: 24, ranksep: 48, edgesep: 24, marginy: 20 });
  // Tasks go in by number, since dagre keeps them in plain objects, where some names are special.
  const keys = new Map(graph.nodes.map((node, index) => [node.id, `n${index}`]));
  const key = (id: string) => keys.get(id) ?? "";
  // Several bindings between two tasks make one line.
  const edges = [...new Map(graph.edges.map((edge) => [`${edge.from} ${edge.to}`, edge])).values()];
  for (const { id } of graph.nodes) dagre.setNode(key(id), { ...NODE });
  for (const { from, to } of edges) dagre.setEdge(key(from), key(to), {});
  layout(dagre);

  // The width that dagre gives leaves out the lines that pass outside the outermost tasks.
  const route = (from: string, to: string) => dagre.edge(key(from), key(to)).points ?? [];
  const { width = 0, height = 0 } = dagre.graph();
  const xs = edges.flatMap(({ from, to }) => route(from, to).map(({ x }) => x));
  const left = xs.reduce((a, b) => Math.min(a, b), 0) - MARGIN;
  const right = xs.reduce((a, b) => Math.max(a, b), width) + MARGIN;

  const centre = (id: string): Point => {
    const { x = 0, y = 0 } = dagre.node(key(id));
    return { x: x - left, y };
  };
  return {
    width: right - left,
    height,
    nodes: graph.nodes.map((node) => {
      const { x, y } = centre(node.id);
      return { node, x: x - NODE.width / 2, y: y - NODE.height / 2 };
    }),
    edges: edges.map(({ from, to, kind }) => {
      const bends = route(from, to)
        .slice(1, -1)
        .map(({ x, y }) => ({ x: x - left, y }));
      const [first, last] = [bends.at(0), bends.at(-1)];
      const points =
        first && last ? [port(centre(from), first), ...bends, port(centre(to), last)] : [];
      return { from, kind, ...curve(points) };
    }),
  };
}

/** Where a line meets the top or the bottom of a task, as near to `toward` as its corners allow. */
function port(centre: Point, toward: Point): Point {
  const reach = NODE.width / 2 - NODE.height / 2;
  return {
    x: centre.x + Math.max(-reach, Math.min(reach, toward.x - centre.x)),
    y: centre.y + (Math.sign(toward.y - centre.y) * NODE.height) / 2,
  };
}

/** Leaves and arrives upright, and passes through each of the route's points on the way. */
function curve(points: Point[]): { line: string; head: string } {
  const [start, ...rest] = points;
  const end = rest.pop();
  if (!start || !end) return { line: "", head: "" };
  const direction = Math.sign(end.y - start.y);
  const tip = { x: end.x, y: end.y - direction * GAP };
  const neck = { x: tip.x, y: tip.y - direction * ARROW };

  const bend = (from: Point, to: Point) => {
    const middle = (from.y + to.y) / 2;
    return ` C ${from.x} ${middle} ${to.x} ${middle} ${to.x} ${to.y}`;
  };
  let line = `M ${start.x} ${start.y}`;
  let from = start;
  // Every other point is in a row of tasks, which the line passes straight through.
  for (const { x, y } of rest.filter((_, index) => index % 2 === 1)) {
    const half = (direction * NODE.height) / 2;
    line += `${bend(from, { x, y: y - half })} V ${y + half}`;
    from = { x, y: y + half };
  }
  return {
    line: `${line}${bend(from, neck)} V ${tip.y}`,
    head: `M ${tip.x - 4} ${neck.y} L ${tip.x} ${tip.y} L ${tip.x + 4} ${neck.y}`,
  };
}
