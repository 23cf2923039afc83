// The query page.

const assert = require("node:assert/strict");
const { Server, atEachWidth, editor, eventually, press, rows, run, scenario, see, selection, start, type } = require("./harness.cjs");

const server = new Server(process.env.SERVER);
const link = (sql, more = {}) => `${server.url}/#/query?${new URLSearchParams({ sql, ...more })}`;
const cells = (page, selector) => page.locator(selector).allTextContents();
const longPath = `/catalogue/${"department/".repeat(8)}`;

/** Returns a list that gains the body of each query that the page sends from now on. */
function recordQueries(page) {
  const sent = [];
  page.on("request", request => request.url().endsWith("query/sql") && sent.push(request.postDataJSON()));
  return sent;
}

/** Gives the page's timers ten seconds, and returns the queries that they send. */
async function sentByTimers(page) {
  const sent = recordQueries(page);
  await page.clock.runFor(10_000);
  await page.evaluate(() => fetch("health")); // so that any request before it has been seen
  return sent;
}

async function assertInView(page, text) {
  const { y, height } = await page.locator(".note", { hasText: text }).boundingBox();
  const answer = await page.locator(".answer").boundingBox();
  assert.ok(y + height <= Math.min(answer.y + 1, page.viewportSize().height), `${text} is not above the answer`);
}

scenario("keys and measures come from the plan, can be changed, and travel in the address", link("SELECT 1"), async page => {
  await run(page, "SELECT COUNT(*) AS n, status, MAX(ms) AS slowest FROM hits GROUP BY status ORDER BY status");
  await see(page, ".answer td", "404");
  await press(page, "Bars");
  assert.deepEqual(await cells(page, ".bars td.label"), ["200", "404", "500"]);
  assert.deepEqual(await cells(page, ".bars td:nth-child(2)"), ["480", "60", "60"]);
  const widths = await page.locator(".bars td:nth-child(2) .track > span").evaluateAll(bars => bars.map(bar => bar.offsetWidth));
  assert.equal(Math.round(widths[0] / widths[1]), 8);

  await page.locator(".roles summary").click();
  await page.getByRole("group", { name: "Role of n" }).getByRole("button", { name: "Unused" }).click();
  assert.deepEqual(await cells(page, ".bars th"), ["status", "slowest"]);
  await atEachWidth(page, "roles");

  const other = await page.context().newPage();
  await other.goto(page.url());
  await type(page, "SELECT 'a draft'");
  await page.reload();
  for (const each of [page, other]) {
    await see(each, ".bars");
    assert.deepEqual(await cells(each, ".bars th"), ["status", "slowest"]);
  }
  await see(page, ".cm-content", "a draft");
  await see(other, ".cm-content", "AS slowest");

  await other.goto(link("SELECT status, COUNT(*) AS n FROM hits GROUP BY 1", { view: "constructor", roles: "x,y", zoom: "a", explain: "b" }));
  await see(other, ".answer th", "nLONG");
});

scenario("Enter makes a new line, and Tab completes", link("SELECT 1"), async page => {
  await see(page, "summary", "hits");
  const offered = text => see(page, ".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled) [aria-selected]", text);
  await type(page, "SELECT COUNT(*) ");
  await page.keyboard.type("AS total\n, stat");
  await offered("status");
  await page.clock.runFor(200); // a list that has just opened ignores keys
  await page.keyboard.type("\nFROM hi");
  await offered("hits");
  await page.clock.runFor(200);
  await page.keyboard.press("Tab");
  assert.deepEqual((await cells(page, ".cm-line")).map(line => line.trim()), ["SELECT COUNT(*) AS total", ", stat", "FROM hits"]);
});

const manySeries = "SELECT CASE WHEN ms >= 3 THEN DATE_TRUNC('hour', ts) END AS hour, ms % 25 AS bucket, COUNT(*) AS n, SUM(ms) AS total " +
  "FROM hits GROUP BY 1, 2";

scenario("what is left out is said above the answer", link(manySeries), async page => {
  await assertInView(page, "The largest 10 of 25 series.");
  await assertInView(page, "3 rows without a time");
  await atEachWidth(page, "lines");
  await run(page, "SELECT ms, status FROM hits");
  await assertInView(page, "The first 500 of 600 rows.");
  await atEachWidth(page, "table");
  await press(page, "Bars");
  await assertInView(page, "The first 50 of 600 rows.");
  await press(page, "Table");
  await press(page, "Show more");
  assert.equal(await page.locator(".answer tbody tr").count(), 600);
});

scenario("long labels show every key", link("SELECT path, status, AVG(ms) - 298 AS delta FROM hits GROUP BY 1, 2 ORDER BY 1, 2", { view: "bars" }), async page => {
  await see(page, ".bars");
  assert.deepEqual(await cells(page, ".bars tbody tr:first-child .label"), [`${longPath}0`, "200"]);
  await atEachWidth(page, "bars", async () => {
    const clipped = await page.locator(".answer, .bars .label div").evaluateAll(all => all.filter(e => e.scrollWidth > e.clientWidth).length);
    assert.equal(clipped, 0);
  });
});

scenario("the old answer is marked while a query runs, and cannot be exported", link("SELECT 'old'"), async page => {
  await see(page, ".answer td", "old");
  const held = new Promise(resolve => page.route("**/query/sql", resolve, { times: 1 }));
  await run(page, "SELECT 'new'");
  await see(page, ".answer[aria-busy=true] td", "old");
  await see(page, ".summary", "Running…");
  assert.ok(await page.getByRole("button", { name: "Export CSV" }).isDisabled());
  await (await held).continue();
  await see(page, ".answer[aria-busy=false] td", "new");
  assert.ok(await page.getByRole("button", { name: "Export CSV" }).isEnabled());

  // The page must not write its address over one that the user has just chosen.
  await page.getByRole("button", { name: "Bars" }).evaluate(bars => {
    location.hash = "#/cluster";
    bars.click();
  });
  await see(page, "h1", "Cluster");
});

const growing = "SELECT ts, name, COUNT(*) AS n FROM growing GROUP BY 1, 2";

scenario("live refresh keeps a zoom and a hidden line", link(growing, { view: "lines", refresh: 1 }), async page => {
  const timeAtLeftEdge = async () => {
    await page.locator(".u-over").hover({ position: { x: 2, y: 20 } });
    await see(page, ".u-legend .u-value", "2026");
    return page.locator(".u-legend .u-value").first().textContent();
  };
  await page.locator(".u-legend th", { hasText: "beta" }).click();
  const { x, y, width } = await page.locator(".u-over").boundingBox();
  await page.mouse.move(x + width / 2, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + (3 * width) / 4, y + 20, { steps: 3 });
  await page.mouse.up();
  await see(page, ".note", "Zoomed to 2026-01-01 00:20");

  await server.push("growing", rows(100, () => ({ name: "gamma" })));
  await see(page, ".u-legend", "gamma");
  await see(page, ".u-legend .u-off", "beta");
  assert.equal(await timeAtLeftEdge(), "2026-01-01 00:21:00");
  await page.reload();
  await see(page, ".u-legend .u-off", "beta");
  assert.equal(await timeAtLeftEdge(), "2026-01-01 00:21:00");
  await press(page, "Reset zoom");
  await eventually(async () => (await timeAtLeftEdge()) === "2026-01-01 00:00:00");
});

scenario("live refresh waits while text is selected, and says so", link("SELECT NOW()", { refresh: 1 }), async page => {
  await see(page, ".cm-focused");
  const held = await new Promise(resolve => page.route("**/query/sql", resolve, { times: 1 }));
  await see(page, ".answer[aria-busy=true]");
  await page.locator(".answer td").click({ clickCount: 3 });
  await held.continue();
  await see(page, ".refresh-status", "Paused while you select");
  const selected = await selection(page);
  assert.match(selected, /^\d{4}-/);
  assert.deepEqual(await sentByTimers(page), []);
  assert.equal(await selection(page), selected);
  await page.evaluate(() => getSelection().removeAllRanges());
  await eventually(async () => (await page.locator(".answer td").textContent()) !== selected);
});

const endless = "SET timeoutMs = 20; SELECT COUNT(*) FROM hits a, hits b, hits c, hits d WHERE a.ms + b.ms + c.ms + d.ms < 0";

scenario("live refresh does not resend a query that timed out", link(endless, { refresh: 1 }), async page => {
  await see(page, "[role=alert]", "ran out of time");
  await see(page, ".refresh-status", "Halted");
  assert.deepEqual(await sentByTimers(page), []);
});

scenario("only Run changes data: a link, a reload, the history and live refresh do not", link("DROP TABLE doomed", { refresh: 1 }), async page => {
  const exists = async () => (await server.get("/tables")).tables.includes("doomed");
  const refused = () => see(page, ".head[aria-busy=false] [role=alert]", "read-only");
  await refused();
  assert.ok(await exists());

  await press(page, "Run");
  await see(page, ".refresh-status", "Only queries are repeated");
  assert.ok(!(await exists()));
  await server.create("doomed", "OFFLINE", {});
  assert.deepEqual(await sentByTimers(page), []);
  await page.locator(".history button", { hasText: "DROP" }).click();
  await refused();
  await page.reload();
  await refused();
  assert.ok(await exists());
});

scenario("mistakes are marked where they are, also by Explain", link("SELECT 1"), async page => {
  for (const [button, sql, culprit, place] of [
    ["Run", "SELECT status FORM hits", "FORM", "line 1, column 15"],
    ["Run", "SELECT ts,\n  DATE_TRUNC('fortnight', ts) FROM hits", "'fortnight'", "line 2, column 14"],
    ["Run", "SELECT MAX(ms), path FROM hits GROUP BY status", "path", "line 1, column 17"],
    ["Explain", "SELECT '🍇', stats FROM hits", "stats", "line 1, column 13"],
    ["Explain", "-- why?\nSET timeoutMs = 9000; SELECT 1 FROM nowhere", "nowhere", "line 2, column 37"],
    ["Analyze", "SELECT 1,\nmss FROM hits", "mss", "line 2, column 1"],
  ]) {
    await type(page, sql);
    await press(page, button);
    await see(page, ".head[aria-busy=false] [role=alert]", new RegExp(`${place}\\b`));
    assert.equal((await cells(page, ".cm-lintRange-error")).join(""), culprit);
  }
});

const analyzed = "SELECT status, COUNT(*) FROM hits WHERE ms % 2 = 0 GROUP BY status ORDER BY 2";

scenario("EXPLAIN ANALYZE is a tree with times", link(`EXPLAIN ANALYZE ${analyzed}`), async page => {
  await see(page, ".plan li li .cost", /\d ms600 → 300 rows/);
  await atEachWidth(page, "analyze");
  await editor(page).fill(analyzed.replace("% 2", "% 3"));
  await press(page, "Analyze");
  await see(page, ".plan li li .cost", /\d ms600 → 200 rows/);
});

start(async () => {
  await server.create("hits", "OFFLINE", { status: "INT", path: "STRING", ms: "INT" });
  await server.upload("hits", "hits", rows(600, ms => ({ ms, path: longPath + (ms % 3), status: { 8: 404, 9: 500 }[ms % 10] ?? 200 })));
  await server.create("growing", "REALTIME", { name: "STRING" });
  await server.push("growing", rows(42, i => ({ name: i % 2 ? "alpha" : "beta" })));
  await server.create("doomed", "OFFLINE", {});
});
