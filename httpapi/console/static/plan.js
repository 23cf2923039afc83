// Shows the rows of EXPLAIN and EXPLAIN ANALYZE as a tree.

import { bar, h } from "./dom.js";
import { bytes, count, counted } from "./format.js";

export function isPlan({ columns, columnRoles }) {
  return !columnRoles && columns.slice(0, 3).map(c => c.name).join() === "Operator,Operator_Id,Parent_Id";
}

/** What an operator took by itself, and its share of the time of them all. */
function cost([, , , ms, rowsIn, rowsOut, memory, spilled], totalMs) {
  const facts = [
    rowsOut !== null && `${count(rowsIn)} → ${counted(rowsOut, "row")}`,
    memory > 0 && `${bytes(memory)} in memory`,
    spilled > 0 && `${bytes(spilled)} on disk`,
  ];
  return h("div.cost", bar(ms / (totalMs || 1)), h("b", `${ms.toFixed(2)} ms`), h("span.muted", facts.filter(Boolean).join(" · ")));
}

/** A row without an id starts a group of segments that share a plan. */
export function plan({ columns, rows }) {
  const analyzed = columns.length > 3;
  const totalMs = analyzed && rows.reduce((sum, row) => sum + row[3], 0);
  const root = h("ul.plan");
  const below = new Map();
  let heading;
  for (const row of rows) {
    const [operator, id, parent] = row;
    const [, name = operator, detail] = operator.match(/^([A-Z_\d]+)\((.*)\)$/s) ?? [];
    if (id < 0) {
      heading = h("li.muted", `For ${counted(+operator.match(/\d+/), "segment")}`);
      continue;
    }
    below.set(id, h("ul"));
    const step = h("li", h("b", name), " ", h("span.muted", detail), analyzed && cost(row, totalMs), below.get(id));
    (below.get(parent) ?? root).append(heading ?? "", step);
    heading = null;
  }
  return root;
}
