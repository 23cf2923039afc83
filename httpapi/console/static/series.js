// Arranges an answer as lines over time, with one panel per measure.

import { count, counted } from "./format.js";
import { distinct, holdsTimes, identity, keyText, millis, number } from "./roles.js";

const maxLines = 10;

export function timeKey({ keys, rows }) {
  return keys.find(c => c.type === "TIMESTAMP") ?? keys.find(c => holdsTimes(c, rows));
}

/** Returns [{name, byTime, weight}], the heaviest first. */
function group(rows, labels, at, measure) {
  const groups = new Map();
  for (const row of rows) {
    const id = identity(row, labels);
    if (!groups.has(id)) groups.set(id, { name: labels.map(c => keyText(row, c)).join(" · "), byTime: new Map(), weight: 0 });
    const series = groups.get(id);
    series.byTime.set(at(row), row);
    series.weight += Math.abs(number(row[measure.index]));
  }
  return [...groups.values()].sort((a, b) => b.weight - a.weight);
}

/** Takes what arrange gives. Returns {panels: [{title, names, data}], notes}, or {refusal} that says what the answer lacks. */
export function lines(arranged) {
  const { keys, measures } = arranged;
  const time = timeKey(arranged);
  if (!time) return { refusal: "A time series needs a key that holds times, such as DATE_TRUNC('minute', ts)." };
  if (!measures.length) return { refusal: "A time series needs a measure, such as COUNT(*)." };
  const at = row => millis(row[time.index], time.type);
  const rows = arranged.rows.filter(row => !Number.isNaN(at(row)));
  if (!rows.length) return { refusal: `No row has a time in ${time.name}.` };
  if (!distinct(rows, keys)) return { refusal: "Several rows share a time. Group by it, or add a key, to draw a line." };

  const labels = keys.filter(c => c !== time);
  const all = group(rows, labels, at, measures[0]);
  const shown = all.slice(0, maxLines).sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const times = [...new Set(rows.map(at))].sort((a, b) => a - b);
  const timeless = arranged.rows.length - rows.length;
  const endless = rows.flatMap(row => measures.filter(c => row[c.index] !== null && number(row[c.index]) === null)).length;
  return {
    notes: [
      all.length > maxLines && `The largest ${maxLines} of ${count(all.length)} series.`,
      timeless > 0 && `Not drawn: ${counted(timeless, "row")} without a time.`,
      endless > 0 && `Not drawn: ${counted(endless, "value")} of infinity or NaN.`,
    ].filter(Boolean),
    panels: measures.map(({ name: title, index }) => ({
      title,
      names: labels.length ? shown.map(series => series.name) : [title],
      data: [times, ...shown.map(({ byTime }) => times.map(t => number(byTime.get(t)?.[index] ?? null)))],
    })),
  };
}
