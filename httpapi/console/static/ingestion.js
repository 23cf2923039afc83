// How a realtime table is fed: lag and commits per partition, and the messages that gave no row.

import { get } from "./api.js";
import { badge, card, empty, h, note, notice, scrollingList } from "./dom.js";
import { count, counted, duration, second, words } from "./format.js";

/** Returns {partition, server, replica} for each server that should read a partition. replica is its report, if it gave one. */
function readers(partitions, consuming) {
  const paused = Object.values(consuming.pausedPartitions).flat().map(replica => ({ ...replica, consumerState: "PAUSED" }));
  const reports = [...Object.values(consuming._segmentToConsumingInfoMap).flat(), ...paused];
  return partitions.flatMap(partition => {
    const own = reports.filter(replica => partition.partition in replica.partitionToOffsetMap);
    const servers = [...new Set([...partition.servers, ...own.map(replica => replica.serverName)])];
    const reader = server => ({ partition, server, replica: own.find(replica => replica.serverName === server) });
    return servers.length ? servers.map(reader) : [{ partition }];
  });
}

function state({ partition, server, replica }, silentServers) {
  if (partition.ended) return badge("ended");
  if (!server) return badge("no server", "bad");
  if (!replica) return silentServers ? badge("no answer", "bad") : badge("waiting", "warn");
  if (!replica.healthy) return badge(words(replica.consumerState), "bad");
  return badge(words(replica.consumerState), replica.consumerState === "CONSUMING" ? "good" : "warn");
}

function partitionList(partitions, consuming) {
  const rows = readers(partitions, consuming);
  const offsets = ({ partition, replica }, map) => replica?.partitionOffsetInfo[map]?.[partition.partition];
  const committing = ({ partition }) => partition.committingSegments.length;
  return scrollingList(rows, [
    ["Partition", row => row.partition.partition],
    ["State", row => state(row, consuming.serversFailingToRespond)],
    ["Lag, messages", row => count(offsets(row, "recordsLagMap")), "number"],
    ["Lag, time", row => duration(offsets(row, "availabilityLagMsMap")), "number"],
    ...(rows.some(row => row.replica?.cause) ? [["Cause", row => row.replica?.cause, "wrap"]] : []),
    ["Server", row => h("code", row.server)],
    ["Unsealed rows", row => count(row.replica?.rows), "number"],
    ["Offset", row => offsets(row, "currentOffsetsMap"), "number"],
    ["Committed", row => [committing(row) > 0 && badge(`committing ${committing(row)}`, "warn"), row.partition.committedOffset], "number"],
  ], row => `${row.partition.partition} ${row.server}`);
}

export async function stream(name) {
  const [{ partitions }, consuming, pause] = await Promise.all([
    get`tables/${name}/partitions`, get`tables/${name}/consumingSegmentsInfo`, get`tables/${name}/pauseStatus`,
  ]);
  return [
    pause.pauseFlag && notice("warn", `Consumption is paused. ${pause.comment}`),
    partitions.map(p => p.losses.map(l => notice("warn", `Partition ${p.partition} skipped ${l.from} to ${l.to}: ${l.cause}`))),
    card("Stream", partitionList(partitions, consuming)),
  ];
}

export async function rejects(name) {
  const { rejected, numRejected, serversFailingToRespond: silent } = await get`tables/${name}/rejectedMessages`;
  const total = numRejected > rejected.length ? `The latest ${count(rejected.length)} of ${count(numRejected)}.` : `${count(numRejected)} in all.`;
  return card("Rejected messages",
    silent > 0 && note(`Not counted: those on ${counted(silent, "server")} that gave no answer.`),
    !numRejected ? empty("None so far.") : [note(total), scrollingList(rejected.toReversed(), [
      ["When, UTC", m => second(Date.parse(m.at))],
      ["Reason", m => m.reason, "wrap"],
      ["Message", m => h("code", m.message), "wrap"],
      ["Partition", m => m.partition],
      ["Offset", m => m.offset],
    ], m => `${m.partition} ${m.offset}`)]);
}
