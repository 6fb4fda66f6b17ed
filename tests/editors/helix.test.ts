// `languages.toml` in real Helix, typed at through tmux.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { CHECKOUT, Home, Project, until } from "./support/project.ts";

async function startHelix(t: TestContext, file: string) {
  const home = new Home();
  const project = new Project(home);
  cpSync(join(CHECKOUT, "editors/helix"), join(home.path, ".config/helix"), { recursive: true });
  const tmux = (...args: string[]) =>
    project.run("tmux", ["-u", "-S", join(home.path, "tmux"), ...args]);
  await tmux("new-session", "-d", "-x", "160", "-y", "60", "hx", file);
  t.after(async () => {
    await tmux("kill-server");
    home.remove();
  });

  let screen = "";
  const see = (text: string | RegExp) =>
    until(
      () => `${String(text)} in:\n${screen}`,
      async () => {
        screen = await tmux("capture-pane", "-p");
        return typeof text === "string" ? screen.includes(text) : text.test(screen);
      },
    );
  const keys = (...names: string[]) => tmux("send-keys", ...names);
  const command = (line: string) => keys(`:${line}`, "Enter");
  /** The debug menu stays open until Escape, which must not run into the next key. */
  const debug = async (key: string) => {
    await keys("Space", "G");
    await see("Toggle breakpoint");
    await keys(key, "Escape");
    await until(
      "the menu close",
      async () => !(await tmux("capture-pane", "-p")).includes("Toggle breakpoint"),
    );
  };
  await see(`NOR   ${file}`);
  return { project, see, command, debug };
}

test("Helix shows a diagnostic, and has queries for the language", async (t) => {
  const { project, see, command } = await startHelix(t, "broken.nika");
  await command("goto 6");
  await see(/●.*tasks\.nowhere/);
  assert.match(await project.run("hx", ["--health", "nika"]), /Highlight queries: \S*✓/);
});

test("Helix steps to a gate and approves it", async (t) => {
  const { project, see, command, debug } = await startHelix(t, "announce.nika");
  await command(`goto ${project.lineOf("announce.nika", "draft")}`);
  await debug("b");
  await command("debug-start workflow announce.nika");
  await see(/▶.* draft:/);
  await debug("n");
  await see(/▶.* approve:/);
  await debug("c");
  await see("because of approval");

  await command("debug-eval approve");
  await see(/approve · true|approved by tester/);
  assert.equal(project.effects(), 0);
  await debug("c");
  await project.untilLatestIs("success");
  assert.equal(project.effects(), 1);
});

test("Helix passes an input", async (t) => {
  const { see, command } = await startHelix(t, "survey.nika");
  await command("debug-start with-input survey.nika count=12");
  await see("because of approval");
  await command("debug-eval 'inputs.count == 12'");
  await see(/^true\s*$/m);
});

test("Helix runs a side effect of unknown outcome again", async (t) => {
  const { project, command } = await startHelix(t, "send.nika");
  await project.interrupt();
  project.write("out/go", "");
  await command("debug-start resume-from latest send");
  await project.untilLatestIs("success");
  assert.equal(project.read("out/sent"), "sent\nsent\n");
});
