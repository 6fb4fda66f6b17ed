// A card for each gate that waits: its question, what an answer releases, and the controls.
//
// A card is made for one ticket, and its controls answer only that ticket.

import type { FromWebview, Notice, RunState } from "../src/panel/messages";
import type { Action, Gate } from "../src/protocol";
import { button, element } from "./dom";

/** A fan-out can open thousands of gates. The next ones appear as these are answered. */
const MOST_CARDS = 20;

/** How a command's output is read back. They do not change what it does. */
const UNSHOWN = ["capture", "decode"];

type Send = (message: FromWebview) => void;

export class GateList {
  private readonly list = element("div", "cards");
  private readonly more = element("p", "note");
  private readonly notice = element("div", "notice");
  readonly element = element(
    "section",
    "gates",
    element("div", "scroll", this.list, this.more),
    this.notice,
  );
  /** By digest. A card stays as it is while its ticket waits, so that typing is not lost. */
  private readonly cards = new Map<string, HTMLElement>();
  private shownNotice = "";

  constructor(private readonly send: Send) {
    this.element.hidden = true;
    this.notice.role = "status";
  }

  show({ gates, waiting, notice }: RunState): void {
    const shown = new Map(gates.slice(0, MOST_CARDS).map((gate) => [gate.digest, gate]));
    for (const [digest, card] of this.cards) {
      if (shown.has(digest)) continue;
      card.remove();
      this.cards.delete(digest);
    }
    for (const [digest, gate] of shown) {
      if (!this.cards.has(digest))
        this.cards.set(digest, this.list.appendChild(card(gate, this.send)));
    }
    this.more.hidden = waiting === shown.size;
    this.more.textContent = `${waiting - shown.size} more are waiting.`;
    this.showNotice(notice);
    this.element.hidden = gates.length === 0 && !notice;
  }

  private showNotice(notice: Notice | undefined): void {
    this.notice.hidden = !notice;
    const json = JSON.stringify(notice ?? null);
    if (json === this.shownNotice) return;
    this.shownNotice = json;
    this.notice.dataset.kind = notice?.kind;
    if (notice?.kind === "answered") {
      const { task, value } = notice;
      const outcome =
        typeof value === "string" ? `Answered “${value}”` : value ? "Approved" : "Denied";
      this.notice.replaceChildren(
        element(
          "span",
          "",
          element("strong", "", outcome),
          ` at ${task}. The run is still stopped.`,
        ),
        button("primary", "Continue", () => this.send({ type: "continue" })),
      );
    } else {
      this.notice.replaceChildren(element("span", "", notice?.message ?? ""));
    }
  }
}

function card(gate: Gate, send: Send): HTMLElement {
  const until =
    gate.expires &&
    new Date(gate.expires).toLocaleString(undefined, {
      weekday: "short",
      hour: "numeric",
      minute: "2-digit",
    });
  const ticket = element(
    "span",
    "ticket",
    `ticket ${gate.digest.slice(0, 12)}`,
    until ? ` · until ${until}` : "",
  );
  const releases =
    gate.releases.length > 0
      ? gate.releases.map(release)
      : [element("p", "quiet", "No side effect.")];
  const made = element(
    "article",
    "card",
    element("header", "", element("h2", "", gate.task), ticket),
    element("p", "question", gate.message),
    element("h3", "", "Your answer releases"),
    ...releases,
    element("footer", "", ...controls(gate, send)),
  );
  made.ariaLabel = `Gate ${gate.task}`;
  return made;
}

function controls({ digest, mode, choices = [] }: Gate, send: Send): HTMLElement[] {
  const reason = field("Reason (optional)");
  const answer = (value: boolean | string) =>
    send({ type: "answer", digest, value, reason: reason.value || undefined });
  switch (mode) {
    case "confirm":
      return [
        button("primary", "Approve", () => answer(true)),
        button("secondary", "Deny", () => answer(false)),
        reason,
      ];
    case "input": {
      const text = field("Your answer");
      text.addEventListener("keydown", ({ key, isComposing }) => {
        if (key === "Enter" && !isComposing) answer(text.value);
      });
      return [button("primary", "Answer", () => answer(text.value)), text, reason];
    }
    case "choice": {
      // Nothing is chosen beforehand, so that a stray click gives no answer.
      const list = element(
        "select",
        "",
        new Option("Choose…"),
        ...choices.map((choice) => element("option", "", choice)),
      );
      list.ariaLabel = "Your answer";
      const chosen = () => choices[list.selectedIndex - 1];
      const submit = button("primary", "Answer", () => answer(chosen() ?? ""));
      submit.disabled = true;
      list.addEventListener("change", () => (submit.disabled = chosen() === undefined));
      return [submit, list, reason];
    }
  }
}

function field(label: string): HTMLInputElement {
  return Object.assign(element("input", ""), { placeholder: label, ariaLabel: label });
}

/** The call, one argument a row. It is `{verb: arguments, when}`, or null if not yet known. */
function release({ task, summary, call }: Action): HTMLElement {
  const parts = entries(call ?? { call: summary });
  const verb = parts.find(([, part]) => entries(part).length > 0)?.[0];
  const rows = parts.flatMap(([name, part]) => flatten(name === verb ? "" : name, part));
  const cells = rows
    .filter(([name]) => !UNSHOWN.includes(name))
    .flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]);
  const title = element("h4", "", task, element("span", "quiet", verb ? ` · ${verb}` : ""));
  return element("div", "release", title, element("dl", "", ...cells));
}

function flatten(name: string, value: unknown): [string, string][] {
  const fields = entries(value);
  if (fields.length === 0)
    return [[name, typeof value === "string" ? value : JSON.stringify(value)]];
  return fields.flatMap(([key, field]) => flatten(name ? `${name}.${key}` : key, field));
}

function entries(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null && !Array.isArray(value)
    ? Object.entries(value)
    : [];
}
