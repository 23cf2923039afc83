// Builds the page's elements. Strings become text nodes, so nothing that a server or a user wrote can be markup.

/** h("td.number", {title}, "42") makes an element. The properties are optional, and empty children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child != null && child !== false));
  return element;
}

export const notice = (tone, text) => h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, text);

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const empty = (...children) => h("div.empty", children);

export const card = (title, ...children) => h("section.card", h("h2", title), children);

/** A row of large figures, from {label: value}. */
export function figures(values) {
  return h("dl.figures", Object.entries(values).map(([label, value]) => h("div", h("dt", label), h("dd", value))));
}

/** A table with a row per item. Each column is [title, item => content, optional class]. */
export function list(items, columns) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  return h("table",
    h("thead", h("tr", columns.map(([title, , kind]) => cell("th", kind, title)))),
    h("tbody", items.map(item => h("tr", columns.map(([, content, kind]) => cell("td", kind, content(item)))))));
}

/** Buttons of which one is pressed. Returns the element, and a function that says which. */
export function choice(label, options, onChoose) {
  const buttons = Object.entries(options).map(([value, text]) => h("button", { value, onclick: () => onChoose(value) }, text));
  const press = value => buttons.forEach(button => (button.ariaPressed = button.value === value));
  return [h("div.choice", { role: "group", ariaLabel: label }, buttons), press];
}

/** Shows what render gives, again and again until signal aborts. It leaves alone a reader's focus and selection. */
export async function keepFresh(element, signal, render) {
  const inUse = () => element.contains(document.activeElement) || !getSelection().isCollapsed;
  while (!signal.aborted) {
    if (!element.hasChildNodes() || !document.hidden) {
      const content = await render().catch(error => notice("bad", error.message));
      if (!element.hasChildNodes() || !inUse()) fill(element, content);
    }
    await new Promise(resolve => setTimeout(resolve, 2000));
  }
}
