// The cluster page: nodes, alerts, upkeep, and the queries that are running or were slow.

import { get, orNull } from "./api.js";
import { badge, card, empty, figures, h, notice, scrollingList } from "./dom.js";
import { count, duration, second } from "./format.js";
import { failure, keptFresh } from "./fresh.js";
import { upkeep } from "./upkeep.js";

async function loadNodes() {
  const { instances } = await get`instances`;
  const nodes = await Promise.all(instances.map(name => get`instances/${name}?probe=true`.catch(orNull)));
  return nodes.filter(Boolean);
}

function state(node) {
  if (!node.running) return badge("down", "bad");
  if (!node.responding) return badge("not answering", "bad");
  if (node.stopping) return badge("stopping", "warn");
  return node.enabled ? badge("running", "good") : badge("drained", "warn");
}

const nodeList = nodes => scrollingList(nodes, [
  ["Node", node => h("code", node.instanceName)],
  ["State", state],
  ["Roles", node => [node.roles.map(role => badge(role)), node.leader && badge("leader", "busy")]],
  ["Address", node => node.running && `${node.hostName}:${node.port}`],
], node => node.instanceName);

const maxShownSQL = 1000;

const queryList = (queries, none, more = []) => !queries.length ? empty(none) : scrollingList(queries, [
  ["Started, UTC", q => second(q.startTimeMs)],
  ["Time", q => duration(q.timeUsedMs), "number"],
  ["SQL", q => h("code", q.sql.slice(0, maxShownSQL), q.sql.length > maxShownSQL && "…"), "wrap"],
  ["Caller", q => q.caller],
  ...more,
], q => q.requestId);

const outcome = [["Rows scanned", q => count(q.numDocsScanned), "number"], ["Error", q => q.error, "wrap"]];

/** Alerts come from the leader, and this page matters most when there is none. So a failure to get them is one. */
async function loadAlerts() {
  try {
    const reply = await get`alerts`.catch(orNull);
    return reply?.alerts.map(alert => [alert.table, alert.message].filter(Boolean).join(": "));
  } catch (error) {
    return [`The alerts cannot be read: ${error.message}`];
  }
}

async function queries() {
  const [running, slow] = await Promise.all([get`queries?verbose=true`.catch(orNull), get`queries/slow`.catch(orNull)]);
  return [
    running && card("Running queries", queryList(running, "None at the moment.")),
    slow && card("Slow queries", queryList(slow, "None so far.", outcome)),
  ];
}

async function report() {
  const [nodes, { tables }, raised, tasks, activity] = await Promise.all([
    loadNodes().catch(orNull), get`tables`, loadAlerts(), upkeep().catch(failure), queries().catch(failure),
  ]);
  const hung = nodes?.filter(node => node.running && !node.responding) ?? [];
  const alerts = [...hung.map(node => `Node ${node.instanceName} does not answer.`), ...(raised ?? [])];
  return [
    alerts.map(text => notice("bad", text)),
    figures({
      "Nodes running": nodes ? `${nodes.filter(node => node.responding).length} of ${nodes.length}` : undefined,
      Tables: count(tables.length),
      Alerts: raised && count(alerts.length),
    }),
    nodes && card("Nodes", nodeList(nodes)),
    activity,
    tasks,
  ];
}

export const clusterPage = signal => h("div.report", h("h1", "Cluster"), keptFresh(signal, report));
