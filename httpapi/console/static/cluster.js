// The cluster page: nodes, alerts, and the queries that are running or were slow.

import { get, orNull } from "./api.js";
import { badge, card, empty, figures, h, keepFresh, list, notice } from "./dom.js";
import { count, duration, time } from "./format.js";

/** A node that is broker and server is listed under two names. */
async function loadNodes() {
  const { instances } = await get`instances`;
  const all = (await Promise.all(instances.map(name => get`instances/${name}`.catch(orNull)))).filter(Boolean);
  return [...new Map(all.map(node => [node.running ? `${node.hostName}:${node.port}` : node.instanceName, node])).values()];
}

function state(node) {
  if (!node.running) return badge("down", "bad");
  if (node.stopping) return badge("stopping", "warn");
  return node.enabled ? badge("running", "good") : badge("drained", "warn");
}

const nodeList = nodes => list(nodes, [
  ["Node", node => h("code", node.instanceName)],
  ["Address", node => node.running && `${node.hostName}:${node.port}`],
  ["Roles", node => [node.roles.map(role => badge(role)), node.leader && badge("leader", "busy")]],
  ["State", state],
]);

const queryList = (queries, none, more = []) => !queries.length ? empty(none) : list(queries, [
  ["Started, UTC", q => time(q.startTimeMs).slice(0, 19)],
  ["Time", q => duration(q.timeUsedMs), "number"],
  ["Caller", q => q.caller],
  ["SQL", q => h("code", q.sql.slice(0, 1000)), "wrap"],
  ...more,
]);

const outcome = [["Rows scanned", q => count(q.numDocsScanned), "number"], ["Error", q => q.error, "wrap"]];

async function report() {
  // Alerts come from the leader, and this page matters most when there is none.
  const [nodes, { tables }, { alerts }, running, slow] = await Promise.all([
    loadNodes(), get`tables`, get`alerts`.catch(error => ({ alerts: [{ message: error.message }] })),
    get`queries?verbose=true`.catch(() => null), get`queries/slow`.catch(() => null),
  ]);
  return [
    h("h1", "Cluster"),
    alerts.map(alert => notice("bad", [alert.table, alert.message].filter(Boolean).join(": "))),
    figures({
      "Nodes running": `${nodes.filter(node => node.running).length} of ${nodes.length}`,
      Tables: count(tables.length), Alerts: count(alerts.length),
    }),
    card("Nodes", h("div.scroll", nodeList(nodes))),
    running && card("Running queries", h("div.scroll", queryList(running, "None at the moment."))),
    slow && card("Slow queries", h("div.scroll", queryList(slow, "None so far.", outcome))),
  ];
}

export function clusterPage(signal) {
  const content = h("div.report");
  keepFresh(content, signal, report);
  return content;
}
