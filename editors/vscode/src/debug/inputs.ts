// Asks for a workflow's required inputs, as text. The binary reads each by its declared type.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Input } from "../protocol";
import { inert } from "../text";

/** What was last typed for each input. It is kept in memory only, as it may be private. */
const remembered = new Map<string, string>();

/** Resolves to `NAME=VALUE` pairs, or to nothing if a question is dismissed. */
export async function askForInputs(
  workflow: vscode.Uri,
  inputs: Input[],
): Promise<string[] | undefined> {
  const typed = [];
  for (const [index, input] of inputs.entries()) {
    const key = `${input.name} of ${workflow.fsPath}`;
    const count = inputs.length > 1 ? ` (${index + 1}/${inputs.length})` : "";
    const text = await vscode.window.showInputBox({
      title: `${basename(workflow.fsPath)}: ${input.name}${count}`,
      prompt: inert(input.description ?? `The workflow needs “${input.name}”`),
      placeHolder: input.type,
      value: remembered.get(key),
      ignoreFocusOut: true,
    });
    if (text === undefined) return undefined;
    remembered.set(key, text);
    typed.push(`${input.name}=${text}`);
  }

  return typed;
}
