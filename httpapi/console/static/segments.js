// A table's segments: the state of each replica, and the tiers that they lie on.

import { get, orNull } from "./api.js";
import { badge, card, empty, h, note, scrollingList } from "./dom.js";
import { bytes, count, duration, second, words } from "./format.js";

const maxSegments = 200;
const replicaTones = { ONLINE: "good", CONSUMING: "busy" };

function status(segment) {
  const hidden = segment["segment.hidden"];
  if (hidden) return badge(words(hidden), "warn");
  const commit = segment["segment.realtime.status"];
  return badge(words(commit ?? "uploaded"), { IN_PROGRESS: "busy", COMMITTING: "warn" }[commit]);
}

/** A replica that does not serve is named. One whose server is down has reported nothing. */
function replicas(segment, assigned = {}, reported = {}) {
  if (segment["segment.hidden"]) return h("span.muted", "not queried");
  return Object.keys({ ...assigned, ...reported }).map(server => {
    const state = reported[server] ?? "OFFLINE";
    return replicaTones[state] ? badge(words(state), replicaTones[state], server) : badge(`${words(state)} on ${server}`, "bad");
  });
}

function tiers(halves) {
  const rows = halves.flatMap(half => ["hot", "cold"].map(tier => ({ ...half[tier], tier, half })));
  const holds = ({ tier, half }) => (tier === "hot" ? "On the servers' disks" : `Older than ${duration(half.segmentAgeMs)}, in the deep store`);
  return card("Tiers", scrollingList(rows, [
    ["Tier", row => badge(row.tier, row.tier === "hot" ? "warn" : "busy")],
    ["Segments", row => count(row.segments), "number"],
    ["Rows", row => count(row.rows), "number"],
    ["Size", row => bytes(row.bytes), "number"],
    ["Table", row => row.half.table],
    ["Holds", holds, "muted"],
  ]));
}

export async function segments(name) {
  const bothHalves = states => ({ ...states.OFFLINE, ...states.REALTIME });
  const [records, assigned, reported, placement] = await Promise.all([
    get`segments/${name}/metadata`, get`tables/${name}/idealstate`.then(bothHalves), get`tables/${name}/externalview`.then(bothHalves),
    get`tables/${name}/tiers`.catch(orNull),
  ]);
  const tiered = placement?.tables.filter(half => half.tier) ?? [];
  const cold = new Set(tiered.flatMap(half => half.coldSegments));
  const all = Object.entries(records).map(([name, record]) => ({ name, ...record }))
    .sort((a, b) => b["segment.creation.time"] - a["segment.creation.time"]);
  return [tiered.length > 0 && tiers(tiered), card("Segments",
    all.length > maxSegments && note(`The newest ${maxSegments} of ${count(all.length)} segments.`),
    !all.length ? empty("No segments yet.") : scrollingList(all.slice(0, maxSegments), [
      ["Segment", s => h("code", s.name)],
      ["Status", s => [status(s), cold.has(s.name) && badge("cold", "busy")]],
      ["Replicas", s => replicas(s, assigned[s.name], reported[s.name])],
      ["Rows", s => count(s["segment.total.docs"]), "number"],
      ["Size", s => bytes(s["segment.size.in.bytes"]), "number"],
      ["From, UTC", s => second(s["segment.start.time"])],
      ["To, UTC", s => second(s["segment.end.time"])],
    ], s => s.name))];
}
