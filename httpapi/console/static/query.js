// The query page. It is built once, so its text and answer are still there after a visit to another page.

import { maxRows, query, speaksPinot } from "./api.js";
import { h } from "./dom.js";
import { Editor } from "./editor.js";
import { recall, remember } from "./history.js";
import { Results } from "./results.js";
import { Sidebar } from "./sidebar.js";
import { overview } from "./starter.js";

const draftKey = "gamay.draft";
const modifier = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const results = new Results();
const sidebar = new Sidebar({ insert: text => editor.insert(text), run: open, chart });
const editor = new Editor(() => sidebar.catalog, {
  "Mod-Enter": run, "Shift-Mod-Enter": explain, "Alt-ArrowUp": () => browse(1), "Alt-ArrowDown": () => browse(-1),
}, () => editor.text.length < 1e5 && sessionStorage.setItem(draftKey, editor.text));

const stop = h("button", { hidden: true, onclick: cancel }, "Stop");
const refresh = h("select", { onchange: schedule },
  Object.entries({ Off: 0, "Every second": 1, "Every 5 s": 5, "Every 30 s": 30 }).map(([text, value]) => h("option", { value }, text)));

const element = h("div.page.query", sidebar.element, h("div.workbench",
  h("section.card", editor.view.dom, h("div.toolbar",
    h("button.primary", { onclick: run }, "Run", h("kbd", { ariaHidden: true }, `${modifier} ↵`)),
    h("button", { onclick: explain, title: `${modifier}+Shift+Enter` }, "Explain"),
    stop,
    h("label.refresh", "Live refresh", refresh))),
  results.element));

let running; // aborts the query under way
let repeated; // the SQL that live refresh runs: what was last run, not what is being typed
let timer;
let browsed = { at: -1, draft: "" };

/** Returns a warning if something other than the query may have limited its rows. */
async function cutShort(sql, rows) {
  if (rows === maxRows) return ["There may be more: the console takes 100,000 rows. gamay query exports any number."];
  const unlimited = rows === 10 && !/\b(limit|explain)\b/i.test(sql);
  return unlimited && (/\bdialect\s*=\s*'?pinot/i.test(sql) || (await speaksPinot()))
    ? ["There may be more: in Pinot's dialect, a query without LIMIT gives 10 rows."] : [];
}

/** Sends SQL, after a prefix of whole lines. */
async function send(sql, prefix = "") {
  running?.abort();
  clearTimeout(timer);
  const { signal } = (running = new AbortController());
  const slow = setTimeout(() => (stop.hidden = false), 400);
  try {
    const answer = await query(prefix + sql, signal);
    if (!prefix) answer.warnings = [...(answer.warnings ?? []), ...(await cutShort(sql, answer.rows.length))];
    results.show(answer);
    if (sql === editor.text) editor.mark(answer.exceptions.map(e => e.message), prefix.split("\n").length - 1);
  } catch (error) {
    if (!signal.aborted) results.fail(error.message);
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  running = null;
  stop.hidden = true;
  schedule();
}

/** Times the next refresh from the end of the last one, so slow queries never pile up. */
function schedule() {
  clearTimeout(timer);
  const seconds = +refresh.value;
  refresh.parentElement.classList.toggle("live", seconds > 0);
  if (!seconds || !repeated || running) return;
  timer = setTimeout(() => (element.isConnected && !document.hidden ? send(repeated) : schedule()), seconds * 1000);
}

function cancel() {
  running?.abort();
  [running, stop.hidden, refresh.value] = [null, true, 0];
  results.fail("The query was stopped.");
  schedule();
}

function run() {
  if (!editor.text.trim()) return;
  remember((repeated = editor.text));
  sidebar.showHistory();
  browsed.at = -1;
  send(repeated);
}

function explain() {
  repeated = null;
  // EXPLAIN stands after any SET, and one that is there already needs no other.
  const [, options, rest] = editor.text.match(/^((?:\s*SET\b(?:[^;']|'[^']*')*;)*)(.*)$/is);
  if (/^\s*EXPLAIN\b/i.test(rest)) send(editor.text);
  else if (options) send(`${options} EXPLAIN PLAN FOR ${rest}`);
  else send(editor.text, "EXPLAIN PLAN FOR\n");
}

function open(sql) {
  editor.text = sql;
  run();
}

async function chart(table) {
  const before = editor.text;
  try {
    const { sql, view, live } = await overview(table);
    if (editor.text !== before) return; // the user has begun to type
    refresh.value = live ? 1 : 0;
    results.prefer(view);
    open(sql);
  } catch (error) {
    results.fail(error.message);
  }
}

/** Steps through the history, and back to what was being typed. */
function browse(step) {
  if (browsed.at < 0) browsed.draft = editor.text;
  const earlier = recall().filter(sql => sql !== browsed.draft);
  browsed.at = Math.max(-1, Math.min(earlier.length - 1, browsed.at + step));
  editor.text = earlier[browsed.at] ?? browsed.draft;
}

editor.text = sessionStorage.getItem(draftKey) ?? "";

/** Opens with a chart of the table in the address or, if nothing has been typed yet, of the first one. */
export function queryPage(signal, table) {
  sidebar.loadTables().then(() => {
    if (signal.aborted) return;
    editor.view.focus();
    if (table) history.replaceState(null, "", "#/");
    else if (!editor.text) table = sidebar.catalog[0]?.name;
    if (table) chart(table);
  });
  return element;
}
