// Shows a write that waits for review in the diff editor, with buttons to apply or discard it.

import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { ReviewEvent } from "../protocol";
import { explain, inert } from "../text";
import type { Run, Sessions } from "./sessions";

const SCHEME = "holdpoint-review";

/** By the id in each diff's address, so that a button acts only on the write that it is shown with. */
const shown = new Map<string, { run: Run; review: ReviewEvent }>();

export function registerReviews(sessions: Sessions): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent }),
    vscode.commands.registerCommand("holdpoint.applyWrite", (uri?: vscode.Uri) =>
      decide("apply", idOf(uri)),
    ),
    vscode.commands.registerCommand("holdpoint.discardWrite", (uri?: vscode.Uri) =>
      decide("discard", idOf(uri)),
    ),
    sessions.onDidChange(({ run, what }) => {
      closeOutdated();
      if (what === "review" && run.review) void open(run, run.review);
    }),
  );
}

function provideTextDocumentContent(uri: vscode.Uri): string {
  const file = shown.get(uri.authority)?.review.files[Number(uri.fragment)];
  return (uri.query === "before" ? file?.before : file?.after) ?? "";
}

async function open(run: Run, review: ReviewEvent): Promise<void> {
  const authority = randomUUID();
  shown.set(authority, { run, review });
  for (const [index, { path, before, after }] of review.files.entries()) {
    const side = (query: string) =>
      vscode.Uri.file(path).with({ scheme: SCHEME, authority, query, fragment: String(index) });
    const verb = before === null ? "creates" : after === null ? "removes" : "changes";
    const title = `${review.task} ${verb} ${basename(path)}`;
    await vscode.commands.executeCommand("vscode.diff", side("before"), side("after"), title, {
      preview: false,
      viewColumn: vscode.ViewColumn.Beside,
    });
  }
  // The diff's own buttons show only while it has the focus, which the stop takes away.
  const question = inert(`${review.task} is about to write.`);
  const choice = await vscode.window.showInformationMessage(question, "Apply", "Discard");
  if (choice) await decide(choice === "Apply" ? "apply" : "discard", authority);
}

function idOf(uri = vscode.window.activeTextEditor?.document.uri): string {
  return uri?.authority ?? "";
}

async function decide(command: "apply" | "discard", id: string): Promise<void> {
  const { run, review } = shown.get(id) ?? {};
  if (!run || run.review !== review) {
    void vscode.window.showInformationMessage("That write is no longer waiting.");
    return;
  }
  run.review = undefined;
  try {
    await run.session.customRequest("evaluate", { expression: command, context: "repl" });
  } catch (error) {
    run.review ??= review;
    void vscode.window.showErrorMessage(inert(explain(error)));
  }
  closeOutdated();
}

function closeOutdated(): void {
  for (const [id, { run, review }] of shown) {
    if (run.review === review) continue;
    shown.delete(id);
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    void vscode.window.tabGroups.close(
      tabs.filter(
        ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.authority === id,
      ),
    );
  }
}
