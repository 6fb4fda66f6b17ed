// The release archive, unpacked outside the checkout.

import assert from "node:assert/strict";
import { test } from "node:test";
import { released, scratchProject } from "./support/project.ts";

test("the archive's first example reaches its gate, and it carries the editors' files", async (t) => {
  const project = scratchProject(t);
  await project.run("tar", ["-xzf", released(".tar.gz"), "--strip-components=1"]);

  await project.run("./holdpoint", ["run", "examples/announce.nika"], 4);
  assert.match(await project.run("./holdpoint", ["gates"]), /Publish this\?/);
  assert.equal(project.effects(), 0);

  for (const file of [
    "neovim/plugin/holdpoint.lua",
    "helix/languages.toml",
    "emacs/holdpoint.el",
  ]) {
    assert(project.read(`editors/${file}`), file);
  }
});
