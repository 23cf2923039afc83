// Shows the page that the address names: #/, #/tables, #/tables/NAME or #/cluster.

import "./theme.js";
import { clusterPage } from "./cluster.js";
import { fill } from "./dom.js";
import { queryPage } from "./query.js";
import { tablesPage } from "./tables.js";

// A page takes a signal, which aborts when the user leaves it, and the rest of the address.
const pages = { query: queryPage, tables: tablesPage, cluster: clusterPage };
let visit;

function show() {
  const [, name, argument = ""] = location.hash.split("/");
  const page = Object.hasOwn(pages, name) ? name : "query";
  visit?.abort();
  visit = new AbortController();
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.dataset.page === page ? "page" : null;
  fill(document.querySelector("main"), pages[page](visit.signal, decodeURIComponent(argument)));
}

addEventListener("hashchange", show);
show();
