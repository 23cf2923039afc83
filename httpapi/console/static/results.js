// Shows an answer: as a table, a chart or a plan, with its errors and what it cost.

import { Chart } from "./chart.js";
import { saveCSV } from "./csv.js";
import { choice, empty, fill, h, list, notice } from "./dom.js";
import { cellText, count, counted, duration, isNumeric } from "./format.js";
import { bars, bestView, lines } from "./series.js";

const pageRows = 500;

function grid({ columns, rows }, limit, showMore) {
  const cell = (value, type) => (value === null ? h("i.muted", "null") : cellText(value, type));
  return [
    list(rows.slice(0, limit), columns.map(({ name, type, index }) =>
      [[name, h("small", type)], row => cell(row[index], type), isNumeric(type) && "number"])),
    rows.length > limit && empty(h("button", { onclick: showMore }, `Show more of the other ${count(rows.length - limit)} rows`)),
  ];
}

/** The rows of EXPLAIN as a tree. A row without an id starts a group of segments that share a plan. */
function plan({ rows }) {
  const root = h("ul.plan");
  const below = new Map();
  let heading;
  for (const [operator, id, parent] of rows) {
    const [, name, detail] = operator.match(/^([^(]*)\(?(.*?)\)?$/s);
    if (id < 0) {
      heading = h("li.muted", `For ${counted(+detail.match(/\d+/), "segment")}`);
      continue;
    }
    below.set(id, h("ul"));
    (below.get(parent) ?? root).append(heading ?? "", h("li", h("b", name), " ", h("span.muted", detail), below.get(id)));
    heading = null;
  }
  return root;
}

const isPlan = ({ columns }) => columns.map(c => c.name).join() === "Operator,Operator_Id,Parent_Id";

const summary = a => [
  counted(a.rows.length, "row"), duration(a.timeUsedMs), `scanned ${count(a.numDocsScanned)} of ${count(a.totalDocs)}`,
  counted(a.numSegmentsProcessed, "segment"),
].join("  ·  ");

export class Results {
  #chart = new Chart();
  #notices = h("div");
  #body = h("div.answer", { tabIndex: 0, role: "region", ariaLabel: "Answer" }, empty("Run a query to see its answer here."));
  #summary = h("span.summary");
  #save = h("button", { disabled: true, onclick: () => saveCSV(this.#answer) }, "Export CSV");
  #answer;
  #press;
  #view = "table";
  #chosen = false;
  #preferred;
  #limit = pageRows;

  constructor() {
    let views;
    [views, this.#press] = choice("View", { table: "Table", lines: "Time series", bars: "Bars" }, view => {
      [this.#view, this.#chosen] = [view, true];
      this.#draw();
    });
    this.#press(this.#view);
    this.element = h("section.card.results", h("div.toolbar", views, this.#summary, this.#save), this.#notices, this.#body);
  }

  /** Sets the view for the next answer. */
  prefer(view) {
    this.#preferred = view;
  }

  /** The user's choice of view holds for as long as the columns stay the same. */
  show(answer) {
    if (answer.resultTable && JSON.stringify(answer.columns) !== JSON.stringify(this.#answer?.columns)) {
      [this.#chosen, this.#limit] = [false, pageRows];
    }
    if (this.#preferred) [this.#view, this.#chosen, this.#preferred] = [this.#preferred, true, null];
    if (!this.#chosen) this.#view = bestView(answer);
    fill(this.#notices, answer.exceptions.map(e => notice("bad", e.message)), answer.warnings?.map(text => notice("warn", text)));
    this.#summary.textContent = answer.resultTable && !isPlan(answer) ? summary(answer) : "";
    this.#save.disabled = !answer.resultTable;
    this.#answer = answer;
    this.#draw();
  }

  fail(message) {
    this.show({ exceptions: [{ message }], columns: [], rows: [] });
  }

  #draw() {
    const answer = this.#answer;
    this.#press(answer && isPlan(answer) ? null : this.#view);
    if (!answer) return;
    if (!answer.rows.length) return fill(this.#body, answer.resultTable && empty("No rows."));
    if (isPlan(answer)) return fill(this.#body, plan(answer));
    if (this.#view === "table") return fill(this.#body, grid(answer, this.#limit, () => this.#showMore()));
    if (this.#chart.element.parentNode !== this.#body) fill(this.#body, this.#chart.element);
    this.#chart.show(this.#view, { lines, bars }[this.#view](answer));
  }

  #showMore() {
    this.#limit += pageRows;
    this.#draw();
    this.#body.focus();
  }
}
