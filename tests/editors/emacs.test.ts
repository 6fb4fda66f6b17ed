// The mode in real Emacs. Each scenario is an ERT test in emacs/.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT, type Project, required, scratchProject } from "./support/project.ts";

async function play(project: Project, scenario: string, ...packages: string[]): Promise<void> {
  const paths = [join(CHECKOUT, "editors/emacs"), join(import.meta.dirname, "emacs"), ...packages];
  await project.run(process.env.EMACS ?? "emacs", [
    ...["-q", "--batch", "-f", "package-initialize", ...paths.flatMap((path) => ["-L", path])],
    ...["-l", "holdpoint-test", "--eval", `(ert-run-tests-batch-and-exit 'holdpoint-${scenario})`],
  ]);
}

test("Emacs highlights a workflow, and Eglot diagnoses it", async (t) => {
  await play(scratchProject(t), "language");
});

test("Emacs runs a workflow with an input, and answers its gate", async (t) => {
  const project = scratchProject(t);
  await play(project, "run");
  assert.match(project.read("out/announcements.md") ?? "", /Version 2\.0 beta/);
  assert.equal(project.effects(), 1);
});

test("no mark in a gate's text reorders its line", async (t) => {
  await play(scratchProject(t), "inert");
});

test("dap-mode steps to a gate and approves it", async (t) => {
  const project = scratchProject(t);
  await play(project, "dap-mode");
  assert.equal(project.effects(), 1);
});

const WITH_DAPE = { skip: !process.env.DAPE_DIR && "needs DAPE_DIR, and Emacs 30 as EMACS" };

test("dape reaches a gate and approves it", WITH_DAPE, async (t) => {
  const project = scratchProject(t);
  await play(project, "dape", required("DAPE_DIR"));
  assert.equal(project.effects(), 1);
});

test("leaving Emacs at a gate parks the run", WITH_DAPE, async (t) => {
  const project = scratchProject(t);
  await play(project, "dape-exit", required("DAPE_DIR"));
  assert.deepEqual(await project.statuses(), ["paused"]);
});
