// Asks for the plan of a query, without moving the places that its errors point at.

const prefixes = new Map([["plan", "EXPLAIN PLAN FOR "], ["analyze", "EXPLAIN ANALYZE "]]);

/** What may stand before EXPLAIN: blanks, comments and SET. */
const preamble = /^(?:\s|--.*|\/\*[^]*?\*\/|SET\b(?:[^;']|'[^']*')*;)*/i;

/**
 * Returns the text to send for a kind of plan, or for the query itself if there is no kind. With it comes a function
 * that makes an exception speak of sql, and not of that text.
 */
export function explained(sql, kind) {
  const [before] = sql.match(preamble);
  const statement = sql.slice(before.length);
  const prefix = /^EXPLAIN\b/i.test(statement) ? "" : prefixes.get(kind) ?? "";
  const lines = before.split("\n");
  const start = [...lines.at(-1)].length + 1; // the server counts code points
  const unshift = (line, column) => (line === lines.length && column > start ? Math.max(start, column - prefix.length) : column);
  return {
    text: before + prefix + statement,
    restore: exception => ({
      ...exception,
      column: unshift(exception.line, exception.column),
      message: exception.message.replace(/line (\d+), column (\d+)/, (_, line, column) => `line ${line}, column ${unshift(+line, +column)}`),
    }),
  };
}
