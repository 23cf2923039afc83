// Decides what each column of an answer is to a chart: a key that names the lines or bars, a measure, or unused.

import { choice, h } from "./dom.js";
import { cellText, isNumeric } from "./format.js";

/** Epoch milliseconds, or NaN. A LONG counts as a time from 1973 to 2100, and text without a zone is in UTC. */
export function millis(value, type) {
  if (type === "LONG") return value > 1e11 && value < 41e11 ? value : NaN;
  const [, day, clock = "00:00"] = String(value).match(/^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:[\d:.]+)Z?)?$/) ?? [];
  return day ? Date.parse(`${day}T${clock}Z`) : NaN;
}

export function holdsTimes({ index, type }, rows) {
  const isTime = row => !Number.isNaN(millis(row[index], type));
  return type === "TIMESTAMP" || (rows.every(row => row[index] === null || isTime(row)) && rows.some(isTime));
}

/** What a chart can draw of a cell, or null. */
export const number = value => (value !== null && Number.isFinite(+value) ? +value : null);

export const keyText = (row, { index, type }) => (row[index] === null ? "null" : cellText(row[index], type) || '""');

/** Tells rows apart by some of their columns. */
export const identity = (row, columns) => JSON.stringify(columns.map(c => row[c.index]));

export const distinct = (rows, columns) => new Set(rows.map(row => identity(row, columns))).size === rows.length;

const optionsFor = column => ({ key: "Key", ...(isNumeric(column.type) && { measure: "Measure" }), unused: "Unused" });

function firstGuess(column, rows) {
  if (column.role === "key") return "key";
  if (column.role === "measure") return isNumeric(column.type) ? "measure" : "unused";
  return isNumeric(column.type) && !holdsTimes(column, rows) ? "measure" : "key";
}

/** The plan has the say. Where it has none, integers become keys until the rows can be told apart, or one measure is left. */
function defaultRoles({ columns, rows }) {
  const roles = columns.map(column => firstGuess(column, rows));
  const having = role => columns.filter(c => roles[c.index] === role);
  for (const c of having("measure")) {
    const mayBeKey = c.role !== "measure" && (c.type === "INT" || c.type === "LONG") && having("measure").length > 1;
    if (mayBeKey && !distinct(rows, having("key"))) roles[c.index] = "key";
  }
  return roles;
}

/** Returns {rows, columns, roles, keys, measures}. chosen has a role for each column, and counts only if it fits them. */
export function arrange(answer, chosen) {
  const { columns, rows } = answer;
  const fits = chosen?.length === columns.length && columns.every(c => Object.hasOwn(optionsFor(c), chosen[c.index]));
  const roles = fits ? chosen : defaultRoles(answer);
  const having = role => columns.filter(c => roles[c.index] === role);
  return { rows, columns, roles, keys: having("key"), measures: having("measure") };
}

/** Shows the roles, and unfolds to let the user change them. */
export function rolePicker({ columns, roles }, onChange) {
  const summary = Object.entries({ key: "Keys", measure: "Measures", unused: "Unused" }).map(([role, title]) => {
    const names = columns.filter(c => roles[c.index] === role).map(c => c.name);
    return names.length > 0 && h("span", `${title}: `, h("b", names.join(", ")), " ");
  });
  const picker = c => h("div", h("code", c.name), choice(`Role of ${c.name}`, optionsFor(c), roles[c.index], role => onChange(roles.with(c.index, role))));
  return h("details.roles", h("summary", summary), h("div", columns.map(picker)));
}
