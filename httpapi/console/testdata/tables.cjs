// The tables page, and the lists that keep themselves up to date.

const assert = require("node:assert/strict");
const { Server, atEachWidth, eventually, rows, scenario, see, selectText, selection, start } = require("./harness.cjs");

const server = new Server(process.env.SERVER);
const pageOf = table => `${server.url}/#/tables/${table}`;
const section = title => `section:has(> h2:text-is("${title}"))`;
const longName = "replaced_2026-01-01_2026-01-31_with_a_long_name_0";

async function assertWide(locator, pixels) {
  const { width } = await locator.first().boundingBox();
  assert.ok(width >= pixels, `${locator} is only ${width} pixels wide`);
}

scenario("a paused table shows its lag, and then counts its rejected messages", pageOf("paused"), async page => {
  await server.pause("paused");
  await server.push("paused", rows(500, id => ({ id, size: id < 130 ? "large" : 1 })));
  await see(page, `${section("Stream")} tr:has(td:nth-child(3):text-is("500"))`, "paused");

  // A push checks its rows, so only a column that is added while they wait can make the table reject them.
  await server.post("/schemas/paused", Server.schema("paused", { id: "INT", size: "LONG" }), "PUT");
  await server.post("/tables/paused/resumeConsumption");
  await see(page, `${section("Rejected messages")} .note`, "The latest 100 of 130.");
  assert.equal(await page.locator(`${section("Rejected messages")} tbody tr`).count(), 100);
  await atEachWidth(page, "rejects", () => assertWide(page.locator("td", { hasText: "large" }), 240));
});

scenario("a page changes around the reader's selection, focus and scrolling", pageOf("filling"), async page => {
  await page.setViewportSize({ width: 420, height: 720 });
  const scroller = page.locator(`${section("Segments")} .scroll`);
  const sizeOfID = () => page.locator(`${section("Columns")} tr:has(b:text-is("id")) .number`).textContent();
  const before = await sizeOfID();
  await scroller.focus();
  await selectText(scroller.locator("code"));
  await scroller.evaluate(element => element.scrollTo(120, 0));

  await server.upload("filling", "second", rows(900, id => ({ id })));
  await see(page, ".figures", /Rows1,000/);
  await see(page, "td code", "second");
  await eventually(async () => (await sizeOfID()) !== before);
  assert.equal(await selection(page), "first");
  assert.deepEqual(await scroller.evaluate(element => [element.scrollLeft, element === document.activeElement]), [120, true]);
});

scenario("replaced segments are marked, and names stay on one line", pageOf("replaced"), async page => {
  await see(page, "tr", new RegExp(`^${longName}replacednot queried`));
  await see(page, "tr", /^newuploadedonline/);
  await atEachWidth(page, "segments", () => assertWide(page.locator("td code", { hasText: longName }), 300));
});

scenario("choosing a table keeps the list's place and the focus, and new tables appear", pageOf("more_10"), async page => {
  await page.setViewportSize({ width: 1280, height: 300 });
  await page.getByRole("link", { name: "more_19" }).focus();
  const place = () => page.locator("aside").evaluate(aside => aside.scrollTop);
  const before = await place();
  assert.ok(before > 0);
  await page.keyboard.press("Enter");
  await see(page, "h1", "more_19");
  assert.equal(await place(), before);

  const queries = await page.context().newPage();
  await queries.goto(server.url);
  await see(queries, "summary", "more_19");
  await server.create("newest", "OFFLINE", {});
  await see(page, "aside a", "newest");
  await see(queries, "summary", "newest");
  await see(page, "a:focus[aria-current]", "more_19");
});

scenario("tiers and upkeep tasks are listed", pageOf("tiered"), async page => {
  await see(page, `${section("Tiers")} tr`, /^cold13\d+ Btiered_OFFLINEOlder than 30 d/);
  await see(page, `${section("Tiers")} tr`, /^hot11\d+ B/);
  await see(page, `${section("Segments")} tr`, /^olduploadedcoldonline/);
  await atEachWidth(page, "tiers");

  await page.getByRole("link", { name: "scattered" }).click();
  await server.post("/query/sql", { sql: "OPTIMIZE TABLE scattered" });
  const done = /^mergecompletedscattered_OFFLINE.*2 → 120 → 20/;
  await see(page, `${section("Upkeep tasks")} tr`, done);
  await page.getByRole("link", { name: "Cluster" }).click();
  await see(page, "h1", "Cluster");
  await see(page, `${section("Upkeep tasks")} tr`, done);
});

start(async () => {
  await server.create("paused", "REALTIME", { id: "INT" });
  await server.create("filling", "OFFLINE", { id: "INT" });
  await server.upload("filling", "first", rows(100, id => ({ id })));

  await server.create("replaced", "OFFLINE", {});
  await server.upload("replaced", longName, rows(1));
  const replacement = await server.post("/segments/replaced/startReplaceSegments?type=OFFLINE", { segmentsFrom: [longName], segmentsTo: ["new"] });
  await server.upload("replaced", "new", rows(2));
  await server.post(`/segments/replaced/endReplaceSegments?type=OFFLINE&segmentLineageEntryId=${replacement.segmentLineageEntryId}`);

  await server.create("scattered", "OFFLINE", {});
  for (let i = 0; i < 2; i++) await server.upload("scattered", null, rows(10, () => ({ ts: Date.UTC(2026, 0, 1, i) })));

  await server.create("tiered", "OFFLINE", {}, { tierConfigs: [{ name: "cold", segmentSelectorType: "time", segmentAge: "30d" }] });
  await server.upload("tiered", "old", rows(3, () => ({ ts: Date.UTC(2020, 0) })));
  await server.upload("tiered", "recent", [{ ts: Date.now() }]);

  await Promise.all(Array.from({ length: 10 }, (_, i) => server.create(`more_1${i}`, "OFFLINE", {})));
});
