// The released extension in real VS Code.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test, type TestContext } from "node:test";
import { Project, required, until } from "./support/project.ts";
import { startVsCode, type VsCode, type Window } from "./support/vscode.ts";

let vscode: VsCode;
before(async () => (vscode = await startVsCode()));
after(() => vscode.stop());

async function open(t: TestContext, project: Project, editor = vscode): Promise<Window> {
  const window = await editor.open(project);
  t.after(async () => {
    // To see why a test fails, name a folder for a picture of its last moment.
    const pictures = process.env.HOLDPOINT_PICTURES;
    if (pictures) await window.page.screenshot({ path: join(pictures, `${t.name}.png`) });
    await window.page.close();
  });
  return window;
}

test("a run is stepped to its gate, outlives the window, and acts once", async (t) => {
  const project = new Project(vscode.home);
  const window = await open(t, project);
  const { keyboard } = window.page;

  await window.openFile("broken.nika");
  await window.see(".squiggly-error");

  await window.openWorkflow("announce.nika");
  await window.click(".view-line", /^\s*draft:/);
  await keyboard.press("F9");
  await window.see(".codicon-debug-breakpoint");
  await keyboard.press("F5");
  await window.seeStopAt(project.lineOf("announce.nika", "draft"));
  await window.see(".debug-variables .monaco-list-row", "1.4.0");
  await keyboard.press("F10");
  await window.seeStopAt(project.lineOf("announce.nika", "approve"));
  await keyboard.press("F5");

  await window.panel.getByText("Publish this?").waitFor();
  await window.panel.getByText(">> out/announcements.md").waitFor();
  await window.seeTask("draft", "success");
  await window.seeTask("approve", "waiting");
  await window.seeTask("publish", "pending");

  await window.page.reload();
  await until("the run let go", async () => !(await project.statuses()).includes("running"));
  await window.see(".statusbar-item", "1 waiting");
  await window.openHoldpointViews();
  await (await window.row("Approvals", "Publish this?")).click();
  await window.press("Approve");
  await window.panel.getByText("The run is still stopped").waitFor();
  assert.equal(project.effects(), 0);

  await window.press("Continue");
  await window.seeTask("publish", "success");
  await project.untilLatestIs("success");
  assert.equal(project.effects(), 1);
  await window.page.locator(".statusbar-item", { hasText: "waiting" }).waitFor({ state: "hidden" });
});

test("inputs are asked for, and gates take a choice and a text", async (t) => {
  const project = new Project(vscode.home, "survey");
  const window = await open(t, project);
  await window.openWorkflow("survey.nika");
  await window.click(".codelens-decoration a", "Debug");
  await window.see(".quick-input-widget", "How many to order");
  await window.page.keyboard.type("12\n");

  await t.test("markup in a question stays text", async () => {
    const question = window.panel.getByText("Which colour for 12 <b>mugs</b>? [More](command:");
    await question.waitFor();
    assert.equal(await question.locator("*").count(), 0);
  });

  await t.test("a click on the graph goes to the task's line", async () => {
    await window.press("order, pending");
    await window.see(".statusbar-item", `Ln ${project.lineOf("survey.nika", "order")},`);
  });

  await t.test("closing the panel answers nothing", async () => {
    await (await window.see(".tab", "Graph")).click({ button: "middle" });
    await window.page.locator("iframe.webview").waitFor({ state: "detached" });
    assert.deepEqual(
      (await project.gates()).map((gate) => gate.task),
      ["colour"],
    );
    await window.command("Holdpoint: Open a Waiting Gate");
    await window.click(".quick-input-list .monaco-list-row", "Which colour");
  });

  await window.panel.getByRole("combobox").selectOption("blue");
  await window.press("Answer");
  await window.press("Continue");
  await window.panel.getByPlaceholder("Your answer").fill("Ça va");
  await window.press("Answer");
  await window.press("Continue");
  await project.untilLatestIs("success");
  assert.equal(project.read("out/order.txt"), "12 blue Ça va");
});

test("a double click answers one of two gates, and the other can be denied", async (t) => {
  const project = new Project(vscode.home, "refunds");
  const window = await open(t, project);
  await window.openWorkflow("refunds.nika");
  await window.page.keyboard.press("F5");
  const card = (order: string) => window.panel.getByRole("article").filter({ hasText: order });
  await card("A-1003").waitFor();

  await card("A-1001").getByRole("button", { name: "Approve" }).dblclick({ delay: 200 });
  await card("A-1001").waitFor({ state: "detached" });
  await card("A-1003").getByRole("button", { name: "Deny" }).click();
  await window.panel.getByText("Denied").waitFor();
  await window.press("Continue");
  await window.seeTask("review", "success");
  assert.equal(project.read("out/refunds/A-1001.txt"), "refunded 240\n");
  assert.equal(project.read("out/refunds/A-1003.txt"), undefined);
});

test("the Runs view resumes a run, which is denied, and replays it", async (t) => {
  const project = new Project(vscode.home, "runs");
  await project.park();
  const window = await open(t, project);
  const act = async (status: string, action: string) => {
    const row = await window.row("Runs", status);
    await row.hover();
    await row.getByRole("button", { name: action }).click();
  };

  await window.openHoldpointViews();
  await act("paused", "Resume");
  await window.press("Deny");
  await window.press("Continue");
  await window.seeTask("publish", "skipped");
  await project.untilLatestIs("success");

  await window.openHoldpointViews();
  await act("success", "Replay");
  await window.seeTask("publish", "pending");
  assert.deepEqual(await project.statuses(), ["paused", "success"]);
  assert.equal(project.effects(), 0);
});

test("a resume asks what became of a side effect that never settled", async (t) => {
  const project = new Project(vscode.home, "recovery");
  await project.interrupt();
  project.write("out/go", "");
  const window = await open(t, project);
  await window.openHoldpointViews();
  const row = await window.row("Runs", "interrupted");
  await row.hover();
  await row.getByRole("button", { name: "Resume" }).click();
  await window.see(".quick-input-title", "send started and never settled");
  await window.click(".quick-input-list .monaco-list-row", "run it again");
  await project.untilLatestIs("success");
  assert.equal(project.read("out/sent"), "sent\nsent\n");
});

test("a reviewed write waits in the diff editor until it is applied", async (t) => {
  const project = new Project(vscode.home, "review");
  const launch = {
    type: "holdpoint",
    request: "launch",
    name: "Review",
    workflow: "${file}",
    reviewWrites: true,
  };
  project.write(
    ".vscode/launch.json",
    JSON.stringify({ version: "0.2.0", configurations: [launch] }),
  );
  project.write("out/note.txt", "original");
  const window = await open(t, project);
  await window.openWorkflow("note.nika");
  await window.page.keyboard.press("F5");

  await window.see(".tab", "save changes note.txt");
  await window.see(".monaco-diff-editor .view-line", "reviewed");
  assert.equal(project.read("out/note.txt"), "original");
  await window.click(".notification-toast .monaco-button", "Apply");
  await until("the write", () => project.read("out/note.txt") === "reviewed");
  await window.page.locator(".monaco-diff-editor").waitFor({ state: "hidden" });
});

test("the resident's gate is listed, and its job goes on once approved", async (t) => {
  const project = new Project(vscode.home, "resident");
  const resident = project.serve("holdpoint", ["serve", "--bind", "127.0.0.1:0"]);
  t.after(resident.stop);
  await until(
    () => `the resident listen:\n${resident.said()}`,
    () => project.read(".holdpoint/url") !== undefined,
  );
  await project.run("holdpoint", ["jobs", "submit", "announce.nika"]);

  const window = await open(t, project);
  await window.openHoldpointViews();
  await window.row("Runs", "job · paused");
  await (await window.row("Approvals", "job · Publish this?")).click();
  await window.press("Approve");
  await project.untilLatestIs("success");
  assert.equal(project.effects(), 1);
});

test("nothing starts in a workspace until it is trusted", async (t) => {
  const wary = await startVsCode({}, { trustsAll: false });
  const project = new Project(wary.home);
  const window = await open(t, project, wary);
  t.after(wary.stop);
  // The setting is the user's own, so it is not what trust holds back.
  project.write(
    "logged",
    `#!/bin/sh\necho "$1" >> "\${0%/*}/started"\nexec '${required("HOLDPOINT")}' "$@"\n`,
    0o755,
  );
  project.write(
    "../code-server/Machine/settings.json",
    JSON.stringify({ "holdpoint.path": join(project.path, "logged") }),
  );
  await window.page.reload();

  await window.openFile("broken.nika");
  await window.see(".statusbar-item", "Nika");
  await window.openHoldpointViews();
  await window.see(".welcome-view", "runs nothing until you trust");
  assert.equal(project.read("started"), undefined);

  await window.click(".welcome-view .monaco-button", "Manage Workspace Trust");
  await window.click(".workspace-trust-editor .monaco-button", /^Trust/);
  await until("the language server start", () => /^lsp$/m.test(project.read("started") ?? ""));
});
