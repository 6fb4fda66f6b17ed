// The panel's page: draws what the extension sends, and tells it what the person does.

import type { FromWebview, ToWebview } from "../src/panel/messages";
import { GateList } from "./gates";
import { GraphView } from "./graph";

const host = acquireVsCodeApi();
const send = (message: FromWebview) => host.postMessage(message);

const graph = new GraphView((task) => send({ type: "reveal", task }));
const gates = new GateList(send);
document.body.append(graph.element, gates.element);

window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
  if (data.type === "graph") {
    graph.draw(data.file, data.graph);
  } else {
    gates.show(data.state);
    graph.colour(data.state);
  }
});
send({ type: "ready" });
