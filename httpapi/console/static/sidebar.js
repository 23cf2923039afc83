// Beside the editor: the tables with their columns, and the history.

import { fieldsOf, get, orNull } from "./api.js";
import { empty, fill, h, notice } from "./dom.js";
import { quote } from "./editor.js";
import { forget, recall } from "./history.js";
import { sample } from "./starter.js";

export const noTables = () => empty("No tables yet. Load a file:", h("code", "gamay load --table trips trips.csv"));

export class Sidebar {
  /** [{name, fields}] */
  catalog = [];
  #tables = h("div");
  #history = h("div.history");
  #actions;

  /** actions are insert(text), run(sql) and chart(table). */
  constructor(actions) {
    this.#actions = actions;
    const clear = h("button.quiet", { ariaLabel: "Clear the history", onclick: () => (forget(), this.showHistory()) }, "Clear");
    this.element = h("aside", h("h2", "Tables"), this.#tables, h("h2", "History", clear), this.#history);
    this.showHistory();
  }

  async loadTables() {
    try {
      const { tables } = await get`tables`;
      this.catalog = await Promise.all(tables.map(async name => ({ name, fields: (await fieldsOf(name).catch(orNull)) ?? [] })));
      fill(this.#tables, tables.length ? this.catalog.map((table, i) => this.#table(table, i === 0)) : noTables());
    } catch (error) {
      fill(this.#tables, notice("bad", error.message));
    }
  }

  #table({ name, fields }, open) {
    const { insert, run, chart } = this.#actions;
    return h("details", { open },
      h("summary", name),
      h("div.shortcuts",
        h("button", { ariaLabel: `Rows of ${name}`, onclick: () => run(sample(name)) }, "Rows"),
        h("button", { ariaLabel: `Chart of ${name}`, onclick: () => chart(name) }, "Chart")),
      fields.map(f => h("button.row", { onclick: () => insert(quote(f.name)) }, h("span", f.name), h("small", f.type))));
  }

  showHistory() {
    const entry = sql => h("button.row", { title: sql, onclick: () => this.#actions.run(sql) }, h("code", sql.slice(0, 200)));
    fill(this.#history, recall().map(entry));
  }
}
