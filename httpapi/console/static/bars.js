// Draws an answer as bars: a row for each of its own, with every key spelled out, and a bar for each measure.

import { bar, empty, h, list } from "./dom.js";
import { cellText, compact, count } from "./format.js";
import { keyText, number } from "./roles.js";

const maxBars = 50;

function measureColumn({ name, index, type }, rows) {
  const values = rows.map(row => number(row[index]));
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  const place = value => (value - low) / span;
  const text = row => (number(row[index]) === null ? keyText(row, { index, type }) : compact(+row[index]));
  const style = `width: ${Math.max(...rows.map(row => text(row).length)) + 1}ch`; // so that every track is as long
  const cell = row => {
    const value = number(row[index]);
    const label = h("span.value", { title: cellText(row[index], type), style }, text(row));
    return h("div", label, bar(place(Math.max(0, value)), place(Math.min(0, value))));
  };
  return [name, cell, "measure"];
}

/** Takes what arrange gives. Returns {content, notes}. */
export function bars({ rows, keys, measures }) {
  if (!measures.length) return { content: empty("A bar chart needs a measure, such as COUNT(*).") };
  const shown = rows.slice(0, maxBars);
  const labels = keys.map(key => [key.name, row => h("div", keyText(row, key)), "label"]);
  return {
    content: h("div.bars", list(shown, [...labels, ...measures.map(measure => measureColumn(measure, shown))])),
    notes: rows.length > maxBars ? [`The first ${maxBars} of ${count(rows.length)} rows.`] : [],
  };
}
