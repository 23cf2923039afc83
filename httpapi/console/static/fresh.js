// Keeps a part of a page up to date, and says so when it is not.

import { h, notice, update } from "./dom.js";
import { second } from "./format.js";

const intervalMs = 2000;
const overdueMs = 3000;

/** For catch: a part that cannot be shown gives way to the reason. */
export const failure = error => notice("bad", error.message);

/** Returns an element that shows what render gives, again and again until signal aborts. */
export function keptFresh(signal, render) {
  const overdue = h("div.overdue");
  const content = h("div.stack");
  let shownAt;

  function markOverdue() {
    update(overdue, notice("warn", "Waiting for the server.", shownAt && ` This is how things stood at ${second(shownAt)} UTC.`));
    content.ariaBusy = true;
  }

  async function refresh() {
    const timer = setTimeout(markOverdue, overdueMs);
    try {
      update(content, await render());
      shownAt = Date.now();
    } catch (error) {
      update(content, failure(error));
      shownAt = null;
    }
    clearTimeout(timer);
    update(overdue);
    content.ariaBusy = false;
  }

  (async () => {
    await refresh();
    while (!signal.aborted) {
      await new Promise(resolve => setTimeout(resolve, intervalMs));
      if (!signal.aborted && !document.hidden) await refresh();
    }
  })();
  return h("div", overdue, content);
}
