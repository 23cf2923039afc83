// Beside the editor: the tables with their columns, and the history.

import { fieldsOf, get, orNull } from "./api.js";
import { empty, fill, h, update } from "./dom.js";
import { quote } from "./editor.js";
import { keptFresh } from "./fresh.js";
import { forget, recall } from "./history.js";
import { sample } from "./starter.js";

export const noTables = () => empty("No tables yet. Load a file:", h("code", "gamay load --table trips trips.csv"));

export class Sidebar {
  /** [{name, fields}] */
  catalog = [];
  #tables = h("div");
  #history = h("div.history");
  #actions;

  /** actions are insert(text), open(sql) and chart(table), and text() returns what the editor holds. */
  constructor(actions) {
    this.#actions = actions;
    const clear = h("button.quiet", { ariaLabel: "Clear the history", onclick: () => (forget(), this.showHistory()) }, "Clear");
    this.element = h("aside", h("h2", "Tables"), this.#tables, h("h2", "History", clear), this.#history);
  }

  /** Keeps the tables up to date until signal aborts. Resolves once they have loaded. */
  watchTables(signal) {
    return new Promise(loaded => fill(this.#tables, keptFresh(signal, async () => {
      await this.#loadCatalog();
      this.showHistory(); // only now is it known whose history it is
      loaded();
      return h("div", this.catalog.length ? this.catalog.map((table, i) => this.#table(table, i === 0)) : noTables());
    })));
  }

  /** There may be many tables, so a schema is fetched again only while it is unfolded or the query names it. */
  async #loadCatalog() {
    const { tables } = await get`tables`;
    const text = this.#actions.text().toLowerCase();
    const unfolded = [...this.#tables.querySelectorAll("details[open]")].map(details => details.key);
    const idle = this.catalog.filter(({ name }) => !unfolded.includes(name) && !text.includes(name.toLowerCase()));
    const kept = new Map(idle.map(table => [table.name, table]));
    this.catalog = await Promise.all(tables.map(async name => kept.get(name) ?? { name, fields: (await fieldsOf(name).catch(orNull)) ?? [] }));
  }

  #table({ name, fields }, unfolded) {
    const { insert, open, chart } = this.#actions;
    return h("details", { key: name, open: unfolded },
      h("summary", name),
      h("div.shortcuts",
        h("button", { ariaLabel: `Rows of ${name}`, onclick: () => open(sample(name)) }, "Rows"),
        h("button", { ariaLabel: `Chart of ${name}`, onclick: () => chart(name) }, "Chart")),
      fields.map(f => h("button.row", { key: f.name, onclick: () => insert(quote(f.name)) }, h("span", f.name), h("small", f.type))));
  }

  showHistory() {
    const entry = sql => h("button.row", { title: sql, onclick: () => this.#actions.open(sql) }, h("code", sql.slice(0, 200)));
    update(this.#history, recall().map(entry));
  }
}
