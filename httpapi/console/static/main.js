// Shows the page that the address names: #/, #/query?sql=…, #/query/TABLE, #/tables, #/tables/TABLE or #/cluster.

import "./theme.js";
import { clusterPage } from "./cluster.js";
import { fill } from "./dom.js";
import { queryPage } from "./query.js";
import { tablesPage } from "./tables.js";

// A page takes a signal, which aborts when the user leaves it, and the table and the parameters in the address.
const pages = { query: queryPage, tables: tablesPage, cluster: clusterPage };
const main = document.querySelector("main");
let visit;

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a link that was cut short
  }
}

function show() {
  const [, path, search] = location.hash.match(/^([^?]*)(.*)$/s);
  const [, name, table = ""] = path.split("/");
  const page = Object.hasOwn(pages, name) ? name : "query";
  visit?.abort();
  visit = new AbortController();
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.dataset.page === page ? "page" : null;
  const element = pages[page](visit.signal, decode(table), new URLSearchParams(search));
  if (element.parentNode !== main) fill(main, element);
}

addEventListener("hashchange", show);
show();
