// Starts `holdpoint dap`, and fills in what a configuration leaves out, so that F5 needs no file.

import { basename, dirname, resolve } from "node:path";
import * as vscode from "vscode";
import type { Binary } from "../binary";
import type { LanguageServer } from "../language";
import { askForInputs } from "./inputs";

export interface Configuration extends vscode.DebugConfiguration {
  workflow?: string;
  cwd?: string;
  inputs?: Record<string, unknown>;
  /** Inputs as `NAME=VALUE`. */
  vars?: string[];
  resume?: string;
  replay?: string;
}

export function registerAdapter(binary: Binary, server: LanguageServer): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.debug.registerDebugAdapterDescriptorFactory("holdpoint", {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(binary.path, ["dap"]),
    }),
    vscode.debug.registerDebugConfigurationProvider("holdpoint", {
      // With no launch file, the configuration has no type.
      resolveDebugConfiguration: (_, given) => (given.type ? given : ofOpenWorkflow(given)),
      resolveDebugConfigurationWithSubstitutedVariables: (folder, given) =>
        complete(server, folder, given),
    }),
  );
}

export function configurationFor(workflow: vscode.Uri): Configuration {
  return {
    type: "holdpoint",
    request: "launch",
    name: basename(workflow.fsPath),
    workflow: workflow.fsPath,
    cwd: vscode.workspace.getWorkspaceFolder(workflow)?.uri.fsPath,
  };
}

/** The workflow that has the focus, or else one that is in sight, as beside the graph. */
export function openWorkflow(): vscode.Uri | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  const documents = editors.map((editor) => editor?.document);
  return documents.find(
    (document) => document?.languageId === "nika" && document.uri.scheme === "file",
  )?.uri;
}

function ofOpenWorkflow(given: vscode.DebugConfiguration): Configuration | undefined {
  const workflow = openWorkflow();
  if (!workflow) void vscode.window.showInformationMessage("Open a saved workflow to debug it.");
  return workflow && { ...given, ...configurationFor(workflow) };
}

/** Resolves to nothing, which abandons the launch, if a question about an input is dismissed. */
async function complete(
  server: LanguageServer,
  folder: vscode.WorkspaceFolder | undefined,
  given: Configuration,
): Promise<Configuration | undefined> {
  const cwd = resolve(
    folder?.uri.fsPath ?? "",
    given.cwd ?? (folder ? "." : dirname(given.workflow ?? ".")),
  );
  const completed = { ...given, cwd, customEvents: true };
  if (given.request !== "launch" || !given.workflow || given.resume || given.replay)
    return completed;

  const workflow = vscode.Uri.file(resolve(cwd, given.workflow));
  const { inputs = {}, vars = [] } = given;
  const isGiven = (name: string) =>
    Object.hasOwn(inputs, name) || vars.some((pair) => pair.startsWith(`${name}=`));
  const declared = (await server.inputs(workflow)) ?? [];
  const typed = await askForInputs(
    workflow,
    declared.filter(({ name, required }) => required && !isGiven(name)),
  );
  return typed && { ...completed, vars: [...vars, ...typed] };
}
