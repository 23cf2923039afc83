// Decides what in an answer is time, label and measure, and arranges it for a chart with one panel per measure.

import { cellText, isNumeric } from "./format.js";

const maxLines = 10;
const maxBars = 50;

const number = value => (value !== null && Number.isFinite(+value) ? +value : null);

const label = (row, columns) => columns.map(c => cellText(row[c.index], c.type) || (row[c.index] === null ? "null" : '""')).join(" · ");

/** Epoch milliseconds, or NaN. A LONG counts as a time from 1973 to 2100, and text without a zone is in UTC. */
function millis(value, type) {
  if (type === "LONG") return value > 1e11 && value < 41e11 ? value : NaN;
  const [, day, clock = "00:00"] = String(value).match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:[\d:.]+)Z?)?$/) ?? [];
  return day ? Date.parse(`${day}T${clock}Z`) : NaN;
}

function timeColumn({ columns, rows }) {
  const holdsTimes = c => rows.every(row => row[c.index] === null || !Number.isNaN(millis(row[c.index], c.type)));
  return columns.find(c => c.type === "TIMESTAMP") ?? columns.find(holdsTimes);
}

/** Numbers are measures and the rest are labels. While two rows share time and labels, the next integer is a label too. */
function split(columns, rows, time) {
  const others = columns.filter(c => c !== time);
  let keys = others.filter(c => !isNumeric(c.type));
  const distinct = () => new Set(rows.map(row => label(row, time ? [time, ...keys] : keys))).size === rows.length;
  for (const c of others.slice(0, -1)) {
    if ((c.type === "INT" || c.type === "LONG") && !distinct()) keys = others.filter(k => k === c || keys.includes(k));
  }
  return { keys, measures: others.filter(c => !keys.includes(c)), distinct: distinct() };
}

/** Returns {panels: [{title, names, data}], note}, or {refusal} that says what the answer lacks. */
export function lines(answer) {
  const time = timeColumn(answer);
  if (!time) return { refusal: "A time series needs a column of times, such as DATETRUNC('minute', ts)." };
  const rows = answer.rows.filter(row => !Number.isNaN(millis(row[time.index], time.type)));
  const { keys, measures, distinct } = split(answer.columns, rows, time);
  if (!measures.length) return { refusal: "A time series needs a column of numbers, such as COUNT(*)." };
  if (!distinct) return { refusal: "Several rows share a time. Group by it to draw a line." };

  const at = row => millis(row[time.index], time.type);
  const times = [...new Set(rows.map(at))].sort((a, b) => a - b);
  const groups = new Map();
  for (const row of rows) {
    const name = label(row, keys);
    groups.set(name, (groups.get(name) ?? new Map()).set(at(row), row));
  }
  const weight = name => [...groups.get(name).values()].reduce((sum, row) => sum + Math.abs(number(row[measures[0].index])), 0);
  const names = [...groups.keys()].map(name => [name, weight(name)]).sort((a, b) => b[1] - a[1])
    .slice(0, maxLines).map(([name]) => name).sort();
  return {
    note: groups.size > maxLines && `The largest ${maxLines} of ${groups.size} series.`,
    panels: measures.map(({ name: title, index }) => ({
      title,
      names: keys.length ? names : [title],
      data: [times, ...names.map(name => times.map(t => number(groups.get(name).get(t)?.[index] ?? null)))],
    })),
  };
}

/** Like lines, with a bar per row. */
export function bars({ columns, rows }) {
  const { keys, measures } = split(columns, rows);
  if (!keys.length && measures.length > 1 && rows.length > 1) keys.push(measures.shift());
  if (!measures.length) return { refusal: "A bar chart needs a column of numbers, such as COUNT(*)." };
  const shown = rows.slice(0, maxBars);
  return {
    note: rows.length > maxBars && `The first ${maxBars} of ${rows.length} rows.`,
    panels: measures.map(({ name: title, index }) => ({
      title,
      names: shown.map(row => label(row, keys)),
      data: [shown.map((_, i) => i), shown.map(row => number(row[index]))],
    })),
  };
}

/** The view that suits an answer: what looks like a grouping by time is drawn, and all else is listed. */
export function bestView(answer) {
  const drawable = answer.rows.length > 10 && answer.columns.length <= 5 && timeColumn(answer)?.index === 0 && lines(answer).panels;
  return drawable ? "lines" : "table";
}
