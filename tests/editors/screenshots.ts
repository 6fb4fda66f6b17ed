// Photographs VS Code stopped at the first example's gate, in each theme, into the folder given.

import { join } from "node:path";
import { Project } from "./support/project.ts";
import { startVsCode } from "./support/vscode.ts";

const THEMES = { dark: "Dark Modern", light: "Light Modern" };

for (const [name, theme] of Object.entries(THEMES)) {
  const vscode = await startVsCode({
    "workbench.colorTheme": theme,
    "breadcrumbs.enabled": false,
    "debug.internalConsoleOptions": "neverOpen",
    "debug.toolBarLocation": "commandCenter",
    "debug.inlineValues": "off",
    "editor.fontSize": 13,
    "editor.scrollBeyondLastLine": false,
    "editor.minimap.enabled": false,
    "editor.stickyScroll.enabled": false,
    "window.title": "${rootName}",
  });
  try {
    const window = await vscode.open(new Project(vscode.home, "release"));
    await window.openWorkflow("announce.nika");
    await window.page.keyboard.press("F5");
    await window.seeTask("approve", "waiting");
    await window.see(".debug-variables .monaco-list-row", "ticket");
    await window.see(".statusbar-item", "1 waiting");
    await window.see(".statusbar .codicon-radio-tower");
    for (const pane of ["Watch", "Breakpoints"]) await window.click(".pane-header", pane);

    // Gives the text more room than the graph, and scrolls it to the tasks.
    const { mouse } = window.page;
    const graph = await (await window.see(".editor-group-container", "Graph:")).boundingBox();
    await mouse.move(graph?.x ?? 0, 50);
    await mouse.down();
    await mouse.move(1010, 50, { steps: 4 });
    await mouse.up();
    await mouse.move(700, 400);
    for (let turn = 0; turn < 10; turn++) await mouse.wheel(0, 400);
    await window.see(".view-line", "published:");
    await mouse.move(200, 0);
    await window.page.screenshot({ path: join(process.argv[2] ?? ".", `gate-${name}.png`) });
  } finally {
    await vscode.stop();
  }
}
