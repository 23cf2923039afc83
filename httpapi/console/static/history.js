// The queries that were run in this browser, newest first.

import { authorization } from "./credentials.js";

const key = "gamay.history";
const maxEntries = 100;
const maxLength = 20_000; // so that all entries fit in the browser's storage

/** A user's history ends with their credentials, since the next person at this browser may be another. */
const storage = () => (authorization() ? sessionStorage : localStorage);

export const recall = () => JSON.parse(storage().getItem(key) ?? "[]");

export function remember(sql) {
  if (sql.length > maxLength) return;
  storage().setItem(key, JSON.stringify([sql, ...recall().filter(other => other !== sql)].slice(0, maxEntries)));
}

export function forget() {
  localStorage.removeItem(key);
  sessionStorage.removeItem(key);
}
