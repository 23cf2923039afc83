// The queries that were run in this browser, newest first.

const key = "gamay.history";
const maxEntries = 100;
const maxLength = 20_000; // so that all entries fit in the browser's storage

export const recall = () => JSON.parse(localStorage.getItem(key) ?? "[]");

export function remember(sql) {
  if (sql.length > maxLength) return;
  localStorage.setItem(key, JSON.stringify([sql, ...recall().filter(other => other !== sql)].slice(0, maxEntries)));
}

export const forget = () => localStorage.removeItem(key);
