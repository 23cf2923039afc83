// Shows an answer: as a table, a chart or a plan, with its errors and what it cost.

import { bars } from "./bars.js";
import { Chart } from "./chart.js";
import { saveCSV } from "./csv.js";
import { choice, empty, fill, h, list, note, notice, update } from "./dom.js";
import { cellText, count, counted, duration, isNumeric, second } from "./format.js";
import { isPlan, plan } from "./plan.js";
import { arrange, rolePicker } from "./roles.js";
import { lines, timeKey } from "./series.js";

const pageRows = 500;
const kinds = { table: "Table", lines: "Time series", bars: "Bars" };

function grid({ columns, rows }, limit) {
  const cell = (value, type) => (value === null ? h("i.muted", "null") : cellText(value, type));
  return list(rows.slice(0, limit), columns.map(({ name, type, index }) =>
    [[name, h("small", type)], row => cell(row[index], type), isNumeric(type) && "number"]));
}

/** What looks like a grouping by time is drawn, and all else is listed. */
function bestKind(answer) {
  if (answer.rows.length <= 10 || answer.columns.length > 5) return "table";
  const arranged = arrange(answer);
  const time = timeKey(arranged);
  return time && (time.role === "key" || time.index === 0) && lines(arranged).panels ? "lines" : "table";
}

const summary = a => [
  counted(a.rows.length, "row"), duration(a.timeUsedMs), `scanned ${count(a.numDocsScanned)} of ${count(a.totalDocs)}`,
  counted(a.numSegmentsProcessed, "segment"),
].join("  ·  ");

function describe({ message, line, column }) {
  const place = `line ${line}, column ${column}`;
  return line && !message.includes(place) ? `${message} (${place})` : message;
}

export class Results {
  #chart = new Chart(change => this.#change(change));
  #toolbar = h("div.toolbar");
  #head = h("div.head");
  #body = h("div.answer", { tabIndex: 0, role: "region", ariaLabel: "Answer" });
  #onChange;
  #answer = { exceptions: [], columns: [], rows: [] };
  #view = { hidden: [] };
  #columns; // those that the view was chosen for; unset if it is for whatever comes next
  #limit = pageRows;

  element = h("section.card.results", this.#toolbar, this.#head, this.#body);

  /** onChange is called when the user changes the view. */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#draw();
    update(this.#body, empty("Run a query to see its answer here."));
  }

  /** What the user has chosen: {kind, roles, zoom, hidden}. It holds for as long as the columns stay the same. */
  get view() {
    return this.#view;
  }

  set view(view) {
    this.#view = { hidden: [], ...view, kind: Object.hasOwn(kinds, view.kind) ? view.kind : null };
    this.#columns = null;
  }

  unzoom() {
    this.#view = { ...this.#view, zoom: null };
  }

  /** Whether the user is selecting a part of the answer, or has selected text in it. */
  get beingSelected() {
    const selection = getSelection();
    const hasSelection = !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(this.#body);
    return hasSelection || this.#body.matches(":active");
  }

  /** Whether a running query is about to replace the answer. */
  get outdated() {
    return this.#body.ariaBusy === "true";
  }

  set outdated(outdated) {
    this.#head.ariaBusy = this.#body.ariaBusy = outdated;
    this.#drawToolbar();
  }

  show(answer) {
    if (answer.resultTable && !isPlan(answer)) this.#noteColumns(JSON.stringify(answer.columns));
    this.#answer = { ...answer, bestKind: bestKind(answer) };
    this.outdated = false;
    this.#draw();
  }

  fail(message) {
    this.show({ exceptions: [{ message }], columns: [], rows: [] });
  }

  #noteColumns(columns) {
    if (this.#columns && this.#columns !== columns) {
      [this.#view, this.#limit] = [{ hidden: [] }, pageRows];
      this.#body.scrollTo(0, 0);
      this.#onChange();
    }
    this.#columns = columns;
  }

  #change(change) {
    this.#view = { ...this.#view, ...change };
    this.#draw();
    this.#onChange();
  }

  get #kind() {
    return isPlan(this.#answer) ? "plan" : this.#view.kind ?? this.#answer.bestKind ?? "table";
  }

  #drawToolbar() {
    const answer = this.#answer;
    const cost = answer.columnRoles && answer.resultTable ? summary(answer) : "";
    update(this.#toolbar,
      choice("View", kinds, this.#kind, kind => this.#change({ kind })),
      h("span.summary", this.outdated ? "Running…" : cost),
      h("button", { disabled: this.outdated || !answer.resultTable, onclick: () => saveCSV(answer) }, "Export CSV"));
  }

  #draw() {
    const { exceptions, warnings } = this.#answer;
    const { content, panels, notes = [], picker } = this.#layOut();
    this.#drawToolbar();
    update(this.#head,
      exceptions.map(e => notice("bad", describe(e))), warnings?.map(text => notice("warn", text)),
      picker, notes.length > 0 && note(notes.map(part => h("span", part))));
    if (!panels) return update(this.#body, content);
    if (!this.#chart.element.parentNode) fill(this.#body, this.#chart.element);
    this.#chart.show(panels, this.#view);
  }

  /** Returns the content or else the panels of a chart, with the notes and the picker that go above. */
  #layOut() {
    const answer = this.#answer;
    if (!answer.rows.length) return { content: answer.resultTable && empty("No rows.") };
    if (this.#kind === "plan") return { content: plan(answer) };
    if (this.#kind === "table") return { content: grid(answer, this.#limit), notes: this.#moreRows() };
    const arranged = arrange(answer, this.#view.roles);
    const picker = rolePicker(arranged, roles => this.#change({ roles }));
    if (this.#kind === "bars") return { ...bars(arranged), picker };
    const { panels, notes, refusal } = lines(arranged);
    return refusal ? { content: empty(refusal), picker } : { panels, notes: [...notes, ...this.#zoomed()], picker };
  }

  #moreRows() {
    const { length } = this.#answer.rows;
    const showMore = () => {
      this.#limit += pageRows;
      this.#draw();
    };
    return length > this.#limit ? [[`The first ${count(this.#limit)} of ${count(length)} rows.`, h("button", { onclick: showMore }, "Show more")]] : [];
  }

  #zoomed() {
    const { zoom } = this.#view;
    const reset = h("button", { onclick: () => this.#change({ zoom: null }) }, "Reset zoom");
    return zoom ? [[`Zoomed to ${zoom.map(second).join(" – ")}.`, reset]] : [];
  }
}
