// Finds the `holdpoint` binary, and asks it for JSON.

import { execFile } from "node:child_process";
import { join } from "node:path";
import * as vscode from "vscode";

const LIMITS = { maxBuffer: 256 * 1024 * 1024, timeout: 30_000 };

export class Binary {
  constructor(private readonly extensionPath: string) {}

  get path(): string {
    const chosen = vscode.workspace.getConfiguration("holdpoint").get<string>("path", "");
    return chosen || join(this.extensionPath, "bin", "holdpoint");
  }

  /** Runs a command that only reads. A failure carries the binary's own explanation. */
  async json<T>(cwd: string, args: string[]): Promise<T> {
    const printed = await new Promise<string>((resolve, reject) => {
      execFile(this.path, [...args, "--json"], { cwd, ...LIMITS }, (error, stdout, stderr) => {
        if (error) {
          reject(new Error(stderr.trim() || error.message));
        } else {
          resolve(stdout);
        }
      });
    });
    return JSON.parse(printed) as T;
  }
}
