// Writes a first query for a table, from its schema and a glance at its rows.

import { fieldsOf, query, speaksPinot } from "./api.js";
import { quote } from "./editor.js";

const grains = { second: 1e3, minute: 6e4, hour: 36e5, day: 864e5, month: 30 * 864e5, year: Infinity };

export const sample = table => `SELECT * FROM ${quote(table)} LIMIT 100`;

function asTimestamp({ name, dataType }) {
  return dataType.startsWith("TIMESTAMP") ? quote(name) : `CAST(${quote(name)} AS TIMESTAMP)`;
}

/** The first and the last time in epoch milliseconds, or NaN. */
async function timeRange(table, time) {
  const { rows } = await query(`SET dialect = 'standard'; SELECT MIN(${time}), MAX(${time}) FROM ${quote(table)}`);
  return rows[0].map(text => Date.parse(`${text?.replace(" ", "T")}Z`));
}

/** The first text column with few enough values to give each a line. */
async function findSplit(table, fields) {
  const names = fields.filter(f => f.role === "dimension" && f.type === "STRING").slice(0, 8).map(f => quote(f.name));
  if (!names.length) return undefined;
  const { rows } = await query(`SELECT ${names} FROM ${quote(table)} LIMIT 1000`);
  return names.find((_, i) => {
    const { size } = new Set(rows.map(row => row[i]));
    return size > 1 && size <= 10;
  });
}

function commonest(table, fields, split) {
  const text = fields.find(f => f.type === "STRING");
  const key = split ?? (text && quote(text.name));
  if (!key) return { sql: sample(table) };
  return { sql: `SELECT ${key}, COUNT(*) AS row_count\nFROM ${quote(table)}\nGROUP BY ${key} ORDER BY row_count DESC LIMIT 20`, view: "bars" };
}

/** Returns {sql, view, live}: rows over time, the last minutes of a table that is being fed, or else the commonest values. */
export async function overview(table) {
  const fields = await fieldsOf(table);
  const split = await findSplit(table, fields);
  const clock = fields.find(f => f.role === "dateTime");
  const time = clock && asTimestamp(clock);
  const [first, last] = time ? await timeRange(table, time) : [];
  if (!(first < last)) return commonest(table, fields, split);

  const live = Math.abs(Date.now() - last) < grains.minute;
  const grain = live ? "bucket" : Object.keys(grains).find(name => (last - first) / grains[name] <= 750);
  const bucket = fields.some(f => f.name.toLowerCase() === grain) ? `${grain}_start` : grain;
  const keys = split ? `${bucket}, ${split}` : bucket;
  const sql = [
    `SELECT ${live ? `TIME_BUCKET(INTERVAL '10 seconds', ${time})` : `DATE_TRUNC('${grain}', ${time})`} AS ${keys}, COUNT(*) AS row_count`,
    `FROM ${quote(table)}`,
    live && `WHERE ${time} > NOW() - INTERVAL '10 minutes'`,
    `GROUP BY ${keys} ORDER BY ${bucket}`,
  ];
  const preamble = (await speaksPinot()) ? "SET dialect = 'standard';\n" : "";
  return { sql: preamble + sql.filter(Boolean).join("\n"), view: "lines", live };
}
