// A table's columns, and where their bytes go.

import { fieldsOf, get, orNull } from "./api.js";
import { bar, card, h, scrollingList } from "./dom.js";
import { bytes } from "./format.js";

const sum = values => values.reduce((a, b) => a + b, 0);

let measured = {}; // {state, sizes}

/** Measuring opens every segment, so it is done again only once the table's state has changed. */
async function columnSizes(name, state) {
  if (measured.state !== state) {
    const reply = await get`tables/${name}/size?verbose=false&columns=*`.catch(orNull);
    measured = { state, sizes: reply && (reply.columnSizes ?? {}) };
  }
  return measured.sizes;
}

function parts({ sections, size }) {
  const notable = Object.entries(sections).filter(([, n]) => n >= size / 100).sort((a, b) => b[1] - a[1]);
  return notable.map(([kind, n]) => `${kind} ${Math.round((100 * n) / size)}%`).join(", ");
}

export async function columns(name) {
  const [fields, stored] = await Promise.all([fieldsOf(name), get`tables/${name}/size?verbose=false`.catch(orNull)]);
  const sizes = stored && (await columnSizes(name, JSON.stringify([name, fields, stored])));
  const { "": shared, ...own } = sizes ?? {};
  const sized = (field, sections) => ({ ...field, sections, size: sum(Object.values(sections)) });
  const items = fields.map(field => sized(field, Object.hasOwn(own, field.name) ? own[field.name] : {}));
  if (shared) items.push(sized({}, shared));
  const max = Math.max(1, ...items.map(item => item.size));
  return card("Columns", scrollingList(items, [
    ["Column", f => (f.name ? h("b", f.name) : h("i.muted", "Shared by all"))],
    ["Type", f => h("code", f.type)],
    ["Role", f => (f.role === "dateTime" ? "time" : f.role)],
    ...(sizes ? [["Sealed size", f => bytes(f.size), "number"], ["", f => bar(f.size / max)], ["Made up of", parts, "muted"]] : []),
  ], f => f.name));
}
