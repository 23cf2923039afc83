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

/**
 * Like fill, but it edits the nodes that are there and moves none, so focus, selection and scrolling stay as they are.
 * The property "key" tells an element from its siblings.
 */
export function update(element, ...children) {
  merge(element, h("div", children));
}

const alike = (a, b) => a.nodeName === b.nodeName && a.className === b.className && a.key === b.key;

function merge(parent, model) {
  let next = parent.firstChild;
  const removeUpTo = end => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const wanted of [...model.childNodes]) {
    let match = next;
    while (match && !alike(match, wanted)) match = match.nextSibling;
    if (match) {
      removeUpTo(match);
      next = match.nextSibling;
      edit(match, wanted);
    } else {
      parent.insertBefore(wanted, next);
    }
  }
  removeUpTo(null);
}

function edit(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue; // the reader decides what is unfolded
    if (name === "style") node.style.cssText = value ?? ""; // the security policy forbids the attribute
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  merge(node, model);
}

export const notice = (tone, ...text) => h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, text);

export const badge = (text, tone = "plain", title = "") => h(`span.badge.${tone}`, { title }, text);

export const empty = (...children) => h("div.empty", children);

export const card = (title, ...children) => h("section.card", { key: title }, h("h2", title), children);

/** Says what a list or a chart leaves out. It belongs above it, where it is seen without scrolling. */
export const note = (...children) => h("p.note", children);

/** A row of large figures, from {label: value}. Those that are undefined are left out. */
export function figures(values) {
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return h("dl.figures", known.map(([label, value]) => h("div", { key: label }, h("dt", label), h("dd", value))));
}

/** A table with a row per item. Each column is [title, item => content, optional class]. keyOf names an item for update. */
export function list(items, columns, keyOf = () => undefined) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  const row = item => h("tr", { key: keyOf(item) }, columns.map(([, content, kind]) => cell("td", kind, content(item))));
  return h("table", h("thead", h("tr", columns.map(([title, , kind]) => cell("th", kind, title)))), h("tbody", items.map(row)));
}

/** A list that scrolls by itself where it does not fit. */
export const scrollingList = (...args) => h("div.scroll", { tabIndex: 0 }, list(...args));

/** Buttons, from {value: text}, of which the chosen one is pressed. */
export function choice(label, options, chosen, onChoose) {
  const button = ([value, text]) => h("button", { ariaPressed: value === chosen, onclick: () => onChoose(value) }, text);
  return h("div.choice", { role: "group", ariaLabel: label }, Object.entries(options).map(button));
}

/** A bar that covers a part of its track. Both ends are fractions of it. */
export function bar(to, from = 0) {
  return h("span.track", { ariaHidden: true }, h("span", { style: `margin-left: ${100 * from}%; width: ${100 * (to - from)}%` }));
}
