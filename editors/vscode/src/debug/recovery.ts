// Asks what became of each side effect whose outcome is unknown. Only a person can find that out.

import * as vscode from "vscode";
import { inert } from "../text";

/** As a launch configuration spells it. */
export interface Recovery {
  from: string[];
  assume: Record<string, unknown>;
}

const AGAIN = "No: run it again";
const HAPPENED = "Yes: give its output";

/** Resolves to nothing if a question is dismissed. */
export async function askForRecovery(steps: string[]): Promise<Recovery | undefined> {
  const told: Recovery = { from: [], assume: {} };
  for (const step of steps) {
    // A pick list starts on its first item, so a stray Enter must find no answer there.
    const choice = await vscode.window.showQuickPick(["Not now", AGAIN, HAPPENED], {
      title: inert(`${step} started and never settled. Did it happen?`),
      ignoreFocusOut: true,
    });
    if (choice === AGAIN) {
      told.from.push(step);
    } else if (choice === HAPPENED) {
      const text = await vscode.window.showInputBox({
        title: inert(`The output of ${step}`),
        placeHolder: "JSON, or else text",
        ignoreFocusOut: true,
      });
      if (text === undefined) return undefined;
      told.assume[step] = jsonOrText(text);
    } else {
      return undefined;
    }
  }
  return told;
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
