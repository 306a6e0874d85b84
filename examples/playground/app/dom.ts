/// <reference lib="dom" />

/** Makes an element. A string among its children is a text node, and so is never read as HTML. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** An element of index.html. */
export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Text in a box that scrolls, and that the keyboard can reach to scroll it. */
export function codeBlock(text: Text | string): HTMLElement {
  return Object.assign(make("pre", "", text), { tabIndex: 0 });
}

export function button(label: Node | string, onClick: () => void): HTMLButtonElement {
  const element = Object.assign(make("button", "", label), { type: "button" });
  element.addEventListener("click", onClick);
  return element;
}

/** `name` tells it from the other Copy buttons, for a screen reader. */
export function copyButton(name: string, text: () => string): HTMLButtonElement {
  const element = button("Copy", async () => {
    element.textContent = await navigator.clipboard.writeText(text()).then(() => "Copied", () => "Not copied");
    setTimeout(() => element.textContent = "Copy", 1500);
  });
  return Object.assign(element, { ariaLabel: name });
}
