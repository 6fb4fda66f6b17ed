// Prepares text that may come from a workflow for VS Code's own widgets.

/** Prompts and notifications make `[label](command:…)` a link, and pick lists make `$(name)` an icon. */
export function inert(text: string): string {
  return text.replaceAll("](", "]\u200b(").replaceAll("$(", "$\u200b(");
}

export function explain(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
