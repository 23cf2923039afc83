// Saves an answer as a CSV file.

import { h } from "./dom.js";
import { cellText, isNumeric } from "./format.js";

/**
 * Spreadsheets run a cell that starts with = + - or @, so such text gets an apostrophe in front. Some split a line at
 * semicolons or tabs whatever its quotes say, so the same goes for what follows those, and line breaks.
 */
const defuse = text => text.replace(/(^|[;\t\r\n])(?=[\s"]{0,255}[=+\-@＝＋－＠])/g, "$1'");

function field(value, type) {
  const text = cellText(value, type);
  if (value === null || (isNumeric(type) && Number.isFinite(+text))) return text;
  return `"${defuse(text).replaceAll('"', '""')}"`;
}

export function saveCSV({ columns, rows }) {
  const lines = [columns.map(c => field(c.name)), ...rows.map(row => columns.map(c => field(row[c.index], c.type)))];
  // Excel needs the byte order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.map(line => `${line}\r\n`).join("")], { type: "text/csv" }));
  h("a", { href, download: "gamay.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
