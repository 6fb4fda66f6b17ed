// The plugin in real Neovim. Each scenario is a script in neovim/.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT, type Project, required, scratchProject } from "./support/project.ts";

const WITH_DAP = { skip: !process.env.NVIM_DAP_DIR && "needs NVIM_DAP_DIR" };

async function play(project: Project, scenario: string, ...plugins: string[]): Promise<void> {
  const scripts = join(import.meta.dirname, "neovim");
  const paths = [join(CHECKOUT, "editors/neovim"), scripts, ...plugins];
  await project.run("nvim", [
    ...[
      "--headless",
      "--clean",
      "-n",
      "--cmd",
      `let &rtp = ${JSON.stringify(paths.join())} .. "," .. &rtp`,
    ],
    ...["-l", join(scripts, `${scenario}.lua`)],
  ]);
}

test("Neovim highlights, diagnoses and checks its health with no setup and no nvim-dap", async (t) => {
  await play(scratchProject(t), "language");
});

test("Neovim shows a waiting gate's hint and lens with no setup", async (t) => {
  const project = scratchProject(t);
  await project.park();
  await play(project, "runs");
});

test("Neovim's picker answers a parked gate, and answers nothing when dismissed", async (t) => {
  const project = scratchProject(t);
  await project.park();
  await play(project, "approvals");
  assert.equal(project.effects(), 1);
});

test("without nvim-dap, the Debug lens debugs in a terminal window", async (t) => {
  const project = scratchProject(t);
  await play(project, "terminal");
  assert.equal(project.effects(), 1);
});

test("nvim-dap steps to a gate and approves it", WITH_DAP, async (t) => {
  const project = scratchProject(t);
  await play(project, "debug", required("NVIM_DAP_DIR"));
  assert.equal(project.effects(), 1);
});

test("nvim-dap asks for an input, a choice and a text", WITH_DAP, async (t) => {
  const project = scratchProject(t);
  await play(project, "survey", required("NVIM_DAP_DIR"));
  assert.equal(project.read("out/order.txt"), "12 blue Ça va");
});

test("quitting Neovim at a gate parks the run", WITH_DAP, async (t) => {
  const project = scratchProject(t);
  await play(project, "quit", required("NVIM_DAP_DIR"));
  await project.untilLatestIs("paused");
  assert.equal((await project.gates()).length, 1);
});

test("a resume asks what became of a side effect, in a terminal window", async (t) => {
  const project = scratchProject(t);
  await project.interrupt();
  await play(project, "recovery");
  assert.equal(project.read("out/sent"), "sent\n");
});

test("a resume asks what became of a side effect, in nvim-dap", WITH_DAP, async (t) => {
  const project = scratchProject(t);
  await project.interrupt();
  await play(project, "recovery", required("NVIM_DAP_DIR"));
  assert.equal(project.read("out/sent"), "sent\n");
});
