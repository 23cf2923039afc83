// Calls the server that served the page. Paths are relative, so a proxy may mount it under a prefix.

import { authorization } from "./credentials.js";
import { signIn } from "./session.js";

const timeoutMs = 10_000; // of all but the user's own queries

/** A call that failed. Its status is 0 if no reply came. */
class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the server is down or starting, so that the same call may soon succeed. */
  get outage() {
    return [0, 502, 503].includes(this.status);
  }
}

/** Parses JSON. An integer that a double would round becomes a string, with all its digits. */
function parseExactly(text) {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
  const protect = token => (/^-?\d{16,}$/.test(token) && !Number.isSafeInteger(+token) ? `"${token}"` : token);
  return JSON.parse(/\d{16}/.test(text) ? text.replace(tokens, protect) : text);
}

/** Returns a response and its text. A call that has no signal of its own gives up after a while. */
async function exchange(path, options) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    const response = await fetch(path, { ...options, signal: options.signal ?? timeout.signal });
    return [response, await response.text()];
  } catch {
    throw new Failure(0, "The server does not answer.");
  } finally {
    clearTimeout(timer);
  }
}

async function call(path, options = {}) {
  const sent = authorization();
  const headers = { "X-Requested-With": "console", "Content-Type": "application/json", ...(sent && { Authorization: sent }) };
  const [response, text] = await exchange(path, { ...options, headers });
  if (response.status === 401) {
    if (sent === authorization()) await signIn();
    return call(path, options);
  }
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Failure(response.status, `HTTP ${response.status}`);
  const reply = parseExactly(text);
  if (!response.ok && !reply.exceptions) throw new Failure(response.status, reply.error ?? `HTTP ${response.status}`);
  return reply;
}

/** get`tables/${name}/size` escapes what it inserts. */
export function get(pieces, ...values) {
  return call(String.raw(pieces, ...values.map(encodeURIComponent)));
}

/** For catch: what does not exist, or is closed to this user, becomes null. */
export function orNull(error) {
  if (error.status === 403 || error.status === 404) return null;
  throw error;
}

/** The most rows that a page takes. */
export const maxRows = 100000;

/**
 * Runs a query, and adds columns and rows to the reply. Aborting it hangs up, which cancels it on the server.
 * The server refuses a statement that would change anything, unless mayChange is set.
 */
export async function query(sql, { signal, mayChange = false } = {}) {
  const queryOptions = `exactTypes=true;columnRoles=true;maxRows=${maxRows}${mayChange ? "" : ";readOnly=true"}`;
  const reply = await call("query/sql", { method: "POST", body: JSON.stringify({ sql, queryOptions }), signal });
  const { columnNames = [], columnDataTypes } = reply.resultTable?.dataSchema ?? {};
  const columns = columnNames.map((name, index) => ({ name, index, type: columnDataTypes[index], role: reply.columnRoles?.[index] }));
  return { ...reply, columns, rows: reply.resultTable?.rows ?? [] };
}

/** A table's columns: times, then dimensions, then metrics. */
export async function fieldsOf(table) {
  const schema = await get`tables/${table}/schema`;
  return ["dateTime", "dimension", "metric"].flatMap(role =>
    (schema[`${role}FieldSpecs`] ?? []).map(field => ({
      ...field, role, type: field.dataType + (field.singleValueField === false ? "[]" : ""),
    })));
}

/** Whether the server's default is Pinot's dialect, whose LIKE ignores case. */
export async function speaksPinot() {
  const { rows } = await query("SELECT 'a' LIKE 'A'");
  return rows[0]?.[0] === true;
}
