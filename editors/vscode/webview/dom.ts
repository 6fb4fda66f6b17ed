// Builds elements. A string child is always text, never markup.

/** Characters that would hide or reorder the text around them. */
const UNSEEN = /(?![\n\t])[\p{Control}\p{Bidi_Control}]/gu;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) made.append(typeof child === "string" ? visible(child) : child);
  return made;
}

export function button(className: string, label: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", className, label);
  made.addEventListener("click", (event) => {
    // The second half of a double click may land on a button that has just moved under it.
    if (event.detail <= 1) onClick();
  });
  return made;
}

export function shape(tag: "svg" | "path", attributes: Record<string, string>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function visible(text: string): string {
  const escape = (character: string) =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replaceAll("\r\n", "\n").replace(UNSEEN, escape);
}
