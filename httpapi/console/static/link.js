// Writes a query and its view into an address, and reads them back.

const maxLength = 100_000; // of SQL; browsers and chat tools drop longer addresses

/** view is that of results.js. */
export function toAddress({ sql, explain, refresh, view }) {
  if (!sql || sql.length > maxLength) return "#/";
  const fields = { sql, explain, view: view.kind, roles: view.roles?.join(), zoom: view.zoom?.join(), refresh };
  const parameters = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  for (const name of view.hidden) parameters.append("hide", name);
  return `#/query?${parameters}`;
}

/** Anyone may have written the parameters, so whoever uses a value checks it. */
export function fromAddress(parameters) {
  const [from, to] = parameters.get("zoom")?.split(",").map(Number) ?? [];
  return {
    sql: parameters.get("sql").replace(/\r\n?/g, "\n"), // as the editor will have it
    explain: parameters.get("explain"),
    refresh: +parameters.get("refresh"),
    view: {
      kind: parameters.get("view"),
      roles: parameters.get("roles")?.split(","),
      zoom: new Date(from) < new Date(to) ? [from, to] : null,
      hidden: parameters.getAll("hide"),
    },
  };
}
