// The query page. It is built once, so its text and answer are still there after a visit to another page.

import { maxRows, query, speaksPinot } from "./api.js";
import { h } from "./dom.js";
import { Editor } from "./editor.js";
import { explained } from "./explain.js";
import { recall, remember } from "./history.js";
import { fromAddress, toAddress } from "./link.js";
import { LiveRefresh } from "./refresh.js";
import { Results } from "./results.js";
import { Sidebar } from "./sidebar.js";
import { overview } from "./starter.js";

const draftKey = "gamay.draft";
const modifier = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";
const slowMs = 1000;
const timeoutCodes = [250, 427]; // an answer with one of these may still have rows

let asked = {}; // {sql, explain}: what the answer is for, which need not be what is being typed
let running; // aborts the query under way
let ownAddress; // the last that this page was opened with, or has written
let browsed = { at: -1, draft: "" };

const results = new Results(writeAddress);
const refresh = new LiveRefresh(() => results.beingSelected, writeAddress);
const sidebar = new Sidebar({ insert: text => editor.insert(text), open, chart, text: () => editor.text });
const editor = new Editor(() => sidebar.catalog, {
  "Mod-Enter": run, "Shift-Mod-Enter": () => explain("plan"), "Alt-ArrowUp": () => browse(1), "Alt-ArrowDown": () => browse(-1),
}, saveDraft);
const stop = h("button", { hidden: true, onclick: cancel }, "Stop");

const element = h("div.page.query", sidebar.element, h("div.workbench",
  h("section.card", editor.view.dom, h("div.toolbar",
    h("button.primary", { onclick: run }, "Run", h("kbd", { ariaHidden: true }, `${modifier} ↵`)),
    h("button", { onclick: () => explain("plan"), title: `${modifier}+Shift+Enter` }, "Explain"),
    h("button", { onclick: () => explain("analyze"), title: "Run the query, and show what each step took" }, "Analyze"),
    stop,
    refresh.element)),
  results.element));

function writeAddress() {
  if (location.hash !== ownAddress) return; // the user has gone elsewhere, even if that page is not yet shown
  const address = toAddress({ ...asked, refresh: refresh.seconds, view: results.view });
  if (address !== ownAddress) history.replaceState(null, "", address);
  ownAddress = location.hash;
}

function saveDraft() {
  const draft = JSON.stringify({ text: editor.text, after: asked.sql });
  if (draft.length < 2e5) sessionStorage.setItem(draftKey, draft);
}

function savedDraft() {
  try {
    return JSON.parse(sessionStorage.getItem(draftKey)) ?? {};
  } catch {
    return {};
  }
}

/** Returns a warning if something other than the query may have limited its rows. */
async function cutShort(sql, rows) {
  if (rows === maxRows) return ["There may be more: the console takes 100,000 rows. gamay query exports any number."];
  const unlimited = rows === 10 && !/\b(limit|explain)\b/i.test(sql);
  return unlimited && (/\bdialect\s*=\s*'?pinot/i.test(sql) || (await speaksPinot()))
    ? ["There may be more: in Pinot's dialect, a query without LIMIT gives 10 rows."] : [];
}

async function fetchAnswer(options) {
  const { text, restore } = explained(asked.sql, asked.explain);
  const answer = await query(text, options);
  const warnings = [...(answer.warnings ?? []), ...(await cutShort(text, answer.rows.length))];
  return { ...answer, warnings, exceptions: answer.exceptions.map(restore) };
}

/** Sends what was asked. A repeat leaves the old answer as it is, unless it is slow. */
async function send({ mayChange = false, isRepeat = false }) {
  running?.abort();
  refresh.halt();
  const { signal } = (running = new AbortController());
  if (!isRepeat) results.outdated = true;
  const slow = setTimeout(() => {
    results.outdated = true;
    stop.hidden = false;
  }, slowMs);
  const [answer, error] = await fetchAnswer({ signal, mayChange }).then(answer => [answer], error => [null, error]);
  clearTimeout(slow);
  if (signal.aborted) return;
  stop.hidden = true;
  if (error) fail(error, mayChange);
  else if (isRepeat && results.beingSelected) keepOldAnswer();
  else show(answer);
}

const repeat = () => send({ isRepeat: true });

function keepOldAnswer() {
  results.outdated = false;
  refresh.schedule(repeat);
}

function show(answer) {
  results.show(answer);
  if (asked.sql === editor.text) editor.mark(answer.exceptions);
  const failed = !answer.resultTable || answer.exceptions.some(e => timeoutCodes.includes(e.errorCode));
  if (failed) refresh.halt("Halted, as the query failed");
  else if (answer.columnRoles) refresh.schedule(repeat);
  else refresh.halt("Only queries are repeated");
}

function fail(error, mayChange) {
  results.fail(error.message);
  if (error.outage && !mayChange) refresh.retry(repeat);
  else refresh.halt("Halted, as the query failed");
}

function cancel() {
  running.abort();
  stop.hidden = true;
  refresh.halt("Halted, as the query was stopped");
  results.fail("The query was stopped.");
}

function ask(question, options = {}) {
  if (!question.sql.trim()) return;
  if (question.sql !== asked.sql && !options.view) results.unzoom();
  if (options.view) results.view = options.view;
  asked = question;
  saveDraft();
  writeAddress();
  send(options);
}

function askAndRemember(options) {
  if (editor.text.trim()) remember(editor.text);
  sidebar.showHistory();
  browsed.at = -1;
  ask({ sql: editor.text }, options);
}

/** Only this may change data: the user has the statement in view, and says to run it. */
function run() {
  askAndRemember({ mayChange: true });
}

function explain(kind) {
  ask({ sql: editor.text, explain: kind });
}

function open(sql, view) {
  editor.text = sql;
  askAndRemember({ view });
}

/** After a reload, what was typed since the query ran is still in the editor. */
function follow(link) {
  const draft = savedDraft();
  editor.text = !asked.sql && draft.after === link.sql ? draft.text : link.sql;
  refresh.seconds = link.refresh;
  ask({ sql: link.sql, explain: link.explain }, { view: link.view });
}

async function chart(table) {
  const before = editor.text;
  try {
    const { sql, view, live } = await overview(table);
    if (editor.text !== before) return; // the user has begun to type
    refresh.seconds = live ? 1 : 0;
    open(sql, { kind: view });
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

/** Opens with the query in the address, or a chart of the table there or, if nothing has been typed yet, of the first one. */
export function queryPage(signal, table, parameters) {
  ownAddress = location.hash;
  if (parameters.has("sql")) follow(fromAddress(parameters));
  else if (!editor.text) editor.text = savedDraft().text ?? "";
  sidebar.watchTables(signal).then(() => {
    if (signal.aborted) return;
    writeAddress();
    editor.view.focus();
    if (!editor.text) table ||= sidebar.catalog[0]?.name;
    if (table) chart(table);
  });
  return element;
}
