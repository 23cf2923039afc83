// The tables page: what a table holds, where its bytes go, and how it is fed.
// Its list is built once, so that choosing a table keeps the list's place and the focus.

import { get, orNull, query } from "./api.js";
import { columns } from "./columns.js";
import { badge, figures, fill, h, note, notice, update } from "./dom.js";
import { quote } from "./editor.js";
import { bytes, count, time } from "./format.js";
import { failure, keptFresh } from "./fresh.js";
import { rejects, stream } from "./ingestion.js";
import { segments } from "./segments.js";
import { noTables } from "./sidebar.js";
import { upkeep } from "./upkeep.js";

const maxProblems = 10;
const countTimeoutMs = 4000; // so that a hung server is reported before the page gives up

/** One notice for all the segments that have the same trouble on a server. */
function problemNotices(problems) {
  const groups = [...Map.groupBy(problems, p => JSON.stringify([p.server, p.cause, p.serving])).values()];
  return [
    groups.slice(0, maxProblems).map(([p, ...others]) =>
      notice(p.serving ? "warn" : "bad", p.segment, others.length > 0 && ` and ${count(others.length)} more`, ` on ${p.server}: ${p.cause}`)),
    groups.length > maxProblems && note(`The first ${maxProblems} of ${count(groups.length)} problems.`),
  ];
}

async function headline(name, hybrid) {
  const [metadata, health, rows, boundary] = await Promise.all([
    get`tables/${name}/metadata`.catch(orNull), get`tables/${name}/health`.catch(orNull),
    query(`SET timeoutMs = ${countTimeoutMs}; SELECT COUNT(*) FROM ${quote(name)}`),
    hybrid && get`debug/timeBoundary/${name}`.catch(orNull),
  ]);
  return [
    problemNotices(health?.problems ?? []),
    rows.exceptions.map(e => notice("bad", e.message)),
    figures({
      [rows.exceptions.length ? "Rows that can be read" : "Rows"]: count(rows.rows[0]?.[0]),
      ...(metadata && { Segments: count(metadata.numSegments), "Size of one replica": bytes(metadata.diskSizeInBytes) }),
      ...(hybrid && { "Time boundary, UTC": boundary ? [time(boundary.timeMillis), " ", badge(boundary.mode)] : "None yet" }),
    }),
  ];
}

/** A user who reads a table through a filter gets no configs, and of the rest only the rows and the columns. */
async function report(name) {
  const configs = await get`tables/${name}`.catch(error => (error.status === 403 ? null : Promise.reject(error)));
  const halves = Object.keys(configs ?? {});
  const hybrid = halves.length > 1;
  const parts = [
    headline(name, hybrid), ...(configs?.REALTIME ? [stream(name), rejects(name)] : []), columns(name),
    ...(configs ? [segments(name), upkeep(name)] : []),
  ];
  return [
    h("h1", name, configs && badge(hybrid ? "hybrid" : halves[0].toLowerCase()),
      h("a.button", { href: `#/query/${encodeURIComponent(name)}` }, "Query")),
    await Promise.all(parts.map(part => part.catch(orNull).catch(failure))),
    configs && h("details.card", h("summary", "Table config"), h("pre", JSON.stringify(configs, null, 2))),
  ];
}

const links = h("nav", { ariaLabel: "Tables" });
const content = h("div.report");
const element = h("div.page.tables", h("aside", h("h2", "Tables"), links), content);

function showLinks(tables, chosen) {
  update(links, tables.map(name =>
    h("a.row", { key: name, href: `#/tables/${encodeURIComponent(name)}`, ariaCurrent: name === chosen ? "page" : null }, h("span", name))));
}

export function tablesPage(signal, chosen) {
  fill(content, keptFresh(signal, async () => {
    const { tables } = await get`tables`;
    if (signal.aborted) return null;
    chosen ||= tables[0];
    showLinks(tables, chosen);
    return chosen ? report(chosen) : noTables();
  }));
  return element;
}
