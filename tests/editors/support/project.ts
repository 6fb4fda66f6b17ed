// A scratch project and HOME, with the examples and the tests' own workflows in it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

export const CHECKOUT = resolve(import.meta.dirname, "../../..");
/** No test is timed. This only ends one that would wait for ever. */
export const PATIENCE_MS = 90_000;

export function required(name: string): string {
  const path = process.env[name];
  assert(path, `set ${name}, as .ci/editors does`);
  return resolve(path);
}

/** The one file that `scripts/release` built with this ending. */
export function released(ending: string): string {
  const folder = required("HOLDPOINT_RELEASE");
  const name = fs.readdirSync(folder).find((name) => name.endsWith(ending));
  assert(name, `no ${ending} in ${folder}`);
  return join(folder, name);
}

/** For what sends no message to wait for: a screen, or a file that another program writes. */
export async function until(
  what: string | (() => string),
  holds: () => boolean | Promise<boolean>,
): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (Date.now() > deadline) assert.fail(`never saw ${typeof what === "string" ? what : what()}`);
    await setTimeout(50);
  }
}

export class Home {
  readonly path = fs.mkdtempSync(join(tmpdir(), "holdpoint-"));
  readonly env: NodeJS.ProcessEnv = {
    HOME: this.path,
    PATH: `${join(this.path, "bin")}:${process.env.PATH ?? ""}`,
    LANG: "C.UTF-8",
    USER: "tester",
  };

  constructor() {
    fs.mkdirSync(join(this.path, "bin"));
    fs.symlinkSync(required("HOLDPOINT"), join(this.path, "bin/holdpoint"));
  }

  remove(): void {
    fs.rmSync(this.path, { recursive: true, force: true, maxRetries: 10 });
  }
}

/** A project in a HOME of its own, which goes when the test ends. */
export function scratchProject(t: TestContext): Project {
  const home = new Home();
  t.after(() => home.remove());
  return new Project(home);
}

export class Project {
  readonly path: string;
  readonly env: NodeJS.ProcessEnv;

  /** The default name has what real folders have: a space and an accent. */
  constructor(home: Home, name = "café project") {
    this.path = join(home.path, name);
    this.env = home.env;
    fs.cpSync(join(CHECKOUT, "tests/editors/workflows"), this.path, { recursive: true });
    fs.cpSync(join(CHECKOUT, "examples"), this.path, { recursive: true });
  }

  read(file: string): string | undefined {
    const path = join(this.path, file);
    return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined;
  }

  write(file: string, text: string, mode?: number): void {
    const path = resolve(this.path, file);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, text, { mode });
  }

  /** The line of a task's key, from 1. */
  lineOf(file: string, task: string): number {
    return (this.read(file) ?? "").split("\n").indexOf(`  ${task}:`) + 1;
  }

  /** How many times the first example's side effect has run. Each adds a line. */
  effects(): number {
    return (this.read("out/announcements.md") ?? "").split("\n").length - 1;
  }

  /** Runs a program with no input. Another exit status than `expected` fails, with all it said. */
  async run(program: string, args: string[], expected = 0): Promise<string> {
    const running = promisify(execFile)(program, args, {
      cwd: this.path,
      env: this.env,
      timeout: 2 * PATIENCE_MS,
    });
    running.child.stdin?.end();
    const { stdout, stderr } = await running.catch(
      (error: unknown) => error as { stdout: string; stderr: string },
    );
    assert.equal(running.child.exitCode, expected, `${program} said:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Starts a server in its own process group, which `stop` ends. */
  serve(program: string, args: string[]): { said: () => string; stop: () => Promise<void> } {
    const child = spawn(program, args, { cwd: this.path, env: this.env, detached: true });
    const exit = once(child, "exit");
    let said = "";
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (chunk) => (said += String(chunk)));
    return {
      said: () => said,
      stop: async () => {
        if (child.pid && child.exitCode === null) process.kill(-child.pid, "SIGKILL");
        await exit;
      },
    };
  }

  async gates(): Promise<{ task: string }[]> {
    return JSON.parse(await this.run("holdpoint", ["gates", "--json"])) as { task: string }[];
  }

  async statuses(): Promise<string[]> {
    const journals = JSON.parse(await this.run("holdpoint", ["trace", "ls", "--json"])) as {
      status: string;
    }[];
    return journals.map((journal) => journal.status);
  }

  async untilLatestIs(status: string): Promise<void> {
    await until(
      `a run with the status ${status}`,
      async () => (await this.statuses()).at(-1) === status,
    );
  }

  /** Leaves a run of `send.nika` that was killed during its side effect. */
  async interrupt(): Promise<void> {
    this.write("out/sent", "");
    const run = this.serve("holdpoint", ["run", "send.nika"]);
    await until("the side effect", () => this.read("out/sent") === "sent\n");
    await run.stop();
    await this.untilLatestIs("interrupted");
  }

  /** Leaves the example waiting at its gate, with no process holding it. */
  async park(): Promise<void> {
    await this.run("holdpoint", ["run", "announce.nika"], 4);
  }
}
