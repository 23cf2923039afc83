// The tables page: what a table holds, where its bytes go, and how it is fed.

import { fieldsOf, get, orNull, query } from "./api.js";
import { badge, card, empty, figures, fill, h, keepFresh, list, notice } from "./dom.js";
import { quote } from "./editor.js";
import { bytes, count, time } from "./format.js";
import { ingestion } from "./ingestion.js";
import { noTables } from "./sidebar.js";

const maxSegments = 200;
const sum = values => values.reduce((a, b) => a + b, 0);

async function headline(name, configs) {
  const hybrid = configs.OFFLINE && configs.REALTIME;
  const [metadata, health, rows, boundary] = await Promise.all([
    get`tables/${name}/metadata`, get`tables/${name}/health`, query(`SELECT COUNT(*) FROM ${quote(name)}`),
    hybrid && get`debug/timeBoundary/${name}`.catch(orNull),
  ]);
  return [
    health.problems.slice(0, 10).map(p => notice(p.serving ? "warn" : "bad", `${p.segment} on ${p.server}: ${p.cause}`)),
    rows.exceptions.map(e => notice("bad", e.message)),
    figures({
      Rows: count(rows.rows[0]?.[0]), Segments: count(metadata.numSegments), "Size of one replica": bytes(metadata.diskSizeInBytes),
      ...(hybrid && { "Time boundary, UTC": boundary ? [time(boundary.timeMillis), " ", badge(boundary.mode)] : "None yet" }),
    }),
  ];
}

async function columns(name) {
  const [fields, { columnSizes }] = await Promise.all([fieldsOf(name), get`tables/${name}/size?verbose=false&columns=*`]);
  const { "": shared, ...own } = columnSizes ?? {};
  const sized = (field, sections = {}) => ({ ...field, sections, size: sum(Object.values(sections)) });
  const items = fields.map(field => sized(field, Object.hasOwn(own, field.name) ? own[field.name] : {}));
  if (shared) items.push(sized({ name: h("i.muted", "Shared by all") }, shared));
  const max = Math.max(1, ...items.map(item => item.size));
  const parts = ({ sections, size }) => Object.entries(sections).filter(([, n]) => n >= size / 100)
    .sort((a, b) => b[1] - a[1]).map(([kind, n]) => `${kind} ${Math.round((100 * n) / size)}%`);
  return list(items, [
    ["Column", f => h("b", f.name)],
    ["Type", f => h("code", f.type)],
    ["Role", f => (f.role === "dateTime" ? "time" : f.role)],
    ["Sealed size", f => bytes(f.size), "number"],
    ["", f => h("progress", { value: f.size, max, ariaHidden: true })],
    ["Made up of", f => parts(f).join(", "), "muted"],
  ]);
}

const tones = { ONLINE: "good", CONSUMING: "busy", ERROR: "bad" };

function commitState(record) {
  const status = record["segment.realtime.status"];
  return badge(status?.toLowerCase().replace("_", " ") ?? "uploaded", { IN_PROGRESS: "busy", COMMITTING: "warn" }[status]);
}

async function segments(name) {
  const [records, view] = await Promise.all([get`segments/${name}/metadata`, get`tables/${name}/externalview`]);
  const replicas = { ...view.OFFLINE, ...view.REALTIME };
  const all = Object.entries(records).map(([name, record]) => ({ name, ...record }))
    .sort((a, b) => b["segment.creation.time"] - a["segment.creation.time"]);
  if (!all.length) return empty("No segments yet.");
  const replica = ([server, state]) => Object.assign(badge(state.toLowerCase(), tones[state] ?? "warn"), { title: server });
  return [
    list(all.slice(0, maxSegments), [
      ["Segment", s => h("code", s.name), "wrap"],
      ["Commit", commitState],
      ["Replicas", s => Object.entries(replicas[s.name] ?? {}).map(replica)],
      ["Rows", s => count(s["segment.total.docs"]), "number"],
      ["Size", s => bytes(s["segment.size.in.bytes"]), "number"],
      ["From, UTC", s => time(s["segment.start.time"]).slice(0, 19)],
      ["To, UTC", s => time(s["segment.end.time"]).slice(0, 19)],
    ]),
    all.length > maxSegments && empty(`The newest ${maxSegments} of ${count(all.length)} segments.`),
  ];
}

async function table(name, signal) {
  const configs = await get`tables/${name}`;
  const kind = configs.OFFLINE && configs.REALTIME ? "hybrid" : Object.keys(configs)[0].toLowerCase();
  const [top, feed, parts] = [h("div.stack"), h("div.stack"), h("div.scroll")];
  keepFresh(top, signal, () => headline(name, configs));
  keepFresh(parts, signal, () => segments(name));
  if (configs.REALTIME) keepFresh(feed, signal, () => ingestion(name));
  return [
    h("h1", name, badge(kind), h("a.button", { href: `#/query/${encodeURIComponent(name)}` }, "Query")),
    top,
    configs.REALTIME && feed,
    card("Columns", h("div.scroll", await columns(name).catch(error => notice("bad", error.message)))),
    card("Segments", parts),
    h("details.card", h("summary", "Table config"), h("pre", JSON.stringify(configs, null, 2))),
  ];
}

export function tablesPage(signal, chosen) {
  const links = h("nav", { ariaLabel: "Tables" });
  const content = h("div.report");
  get`tables`.then(async ({ tables }) => {
    chosen ||= tables[0];
    fill(links, tables.map(name =>
      h("a.row", { href: `#/tables/${encodeURIComponent(name)}`, ariaCurrent: name === chosen ? "page" : null }, name)));
    fill(content, chosen ? await table(chosen, signal) : noTables());
  }).catch(error => fill(content, notice("bad", error.message)));
  return h("div.page", h("aside", h("h2", "Tables"), links), content);
}
