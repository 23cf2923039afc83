// How a realtime table is fed: lag and commits per partition, and the messages that gave no row.

import { get } from "./api.js";
import { badge, card, empty, h, list, notice } from "./dom.js";
import { count, duration, time } from "./format.js";

function state({ partition, replica }, paused) {
  if (partition.ended) return badge("ended");
  if (!replica) return paused ? badge("paused", "warn") : badge("no consumer", "bad");
  return [badge(replica.consumerState.toLowerCase().replaceAll("_", " "), replica.healthy ? "good" : "bad"), replica.cause];
}

function partitionList(partitions, consumers, paused) {
  const rows = partitions.flatMap(partition => {
    const replicas = consumers[partition.consumingSegment] ?? [];
    return replicas.length ? replicas.map(replica => ({ partition, replica })) : [{ partition }];
  });
  const offsets = ({ partition, replica }, map) => replica?.partitionOffsetInfo[map]?.[partition.partition];
  const committing = ({ partition }) => partition.committingSegments.length;
  return list(rows, [
    ["Partition", row => row.partition.partition],
    ["Server", row => h("code", row.replica?.serverName)],
    ["State", row => state(row, paused)],
    ["Lag, messages", row => count(offsets(row, "recordsLagMap")), "number"],
    ["Lag, time", row => duration(offsets(row, "availabilityLagMsMap")), "number"],
    ["Unsealed rows", row => count(row.replica?.rows), "number"],
    ["Offset", row => offsets(row, "currentOffsetsMap"), "number"],
    ["Committed", row => [committing(row) > 0 && badge(`committing ${committing(row)}`, "warn"), row.partition.committedOffset], "number"],
  ]);
}

const rejectedList = messages => list(messages.toReversed(), [
  ["When, UTC", m => time(Date.parse(m.at)).slice(0, 19)],
  ["Partition", m => m.partition],
  ["Offset", m => m.offset],
  ["Reason", m => m.reason, "wrap"],
  ["Message", m => h("code", m.message), "wrap"],
]);

export async function ingestion(name) {
  const [{ partitions }, consuming, pause, { rejected }] = await Promise.all([
    get`tables/${name}/partitions`, get`tables/${name}/consumingSegmentsInfo`,
    get`tables/${name}/pauseStatus`, get`tables/${name}/rejectedMessages`,
  ]);
  return [
    pause.pauseFlag && notice("warn", `Consumption is paused. ${pause.comment}`),
    partitions.map(p => p.losses.map(l => notice("warn", `Partition ${p.partition} skipped ${l.from} to ${l.to}: ${l.cause}`))),
    card("Stream", h("div.scroll", partitionList(partitions, consuming._segmentToConsumingInfoMap, pause.pauseFlag))),
    card("Rejected messages", rejected.length ? h("div.scroll", rejectedList(rejected.slice(-20))) : empty("None lately.")),
  ];
}
