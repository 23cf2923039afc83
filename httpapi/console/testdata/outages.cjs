// The pages while nodes hang, stop and come back.

const assert = require("node:assert/strict");
const { Server, atEachWidth, eventually, rows, scenario, see, selectText, start } = require("./harness.cjs");

const { HANGING, STOPPING, FRONT, CONTROL } = process.env;
const front = new Server(FRONT);

/** Has browser_test.go freeze, thaw, stop or start a process. */
async function control(node, action) {
  const response = await fetch(`${CONTROL}/${node}/${action}`, { method: "POST" });
  assert.ok(response.ok);
}

scenario("a hung server does not look healthy", `${HANGING}/#/cluster`, async page => {
  await see(page, ".badge", "running");
  await control("hanging", "freeze");
  await see(page, ".overdue", /Waiting for the server. This is how things stood at \d/);
  await see(page, "[aria-busy=true] .badge", "running");
  await eventually(async () => {
    await page.clock.fastForward(10_000);
    return page.getByRole("alert").filter({ hasText: "The server does not answer." }).isVisible();
  });
  assert.equal(await page.locator(".badge").count(), 0);
  await control("hanging", "thaw");
  await see(page, "[aria-busy=false] .badge", "running");
});

scenario("a selection does not hide an outage, and pages opened during one recover", `${STOPPING}/#/cluster`, async page => {
  const others = [await page.context().newPage(), await page.context().newPage()];
  for (const other of others) await other.goto(page.url());
  await page.locator(".scroll").first().focus();
  await selectText(page.locator("td code").first());
  await control("stopping", "stop");
  await others[0].getByRole("link", { name: "Tables" }).click();
  await others[1].goto(`${STOPPING}/#/query?sql=SELECT+6*7`);
  for (const each of [page, ...others]) await see(each, "[role=alert]", "The server does not answer.");
  assert.equal(await page.locator(".badge").count(), 0);

  await control("stopping", "start");
  await see(page, ".badge", "running");
  await see(others[0], ".report", "No tables yet");
  await see(others[1], "aside", "No tables yet");
  await see(others[1], ".answer td", "42");
});

scenario("a replica that hangs or is dead is shown, and raises alerts", `${FRONT}/#/cluster`, async page => {
  await see(page, ".figures", /2 of 2.*Alerts0/);
  await control("replica", "freeze");
  await see(page, "tr", /not answeringserver/);
  await see(page, ".figures", /1 of 2.*Alerts1/);
  await control("replica", "thaw");
  await control("replica", "stop");
  await see(page, "tr", /downserver/);
  await see(page, "[role=alert]", /events_REALTIME: no server answers for 1 of its segments/);
  await see(page, ".figures", /1 of 2.*Alerts2/);
  await see(page, "td code", "a_slow_query");
  await atEachWidth(page, "cluster", async () => assert.ok((await page.locator("td.wrap").first().boundingBox()).width >= 240));

  await page.getByRole("link", { name: "Tables" }).click();
  await see(page, "tr", /^events__0__0.*offline on \S/);
  await see(page, "tr", /^0no answer––\S/);
  await atEachWidth(page, "dead");
});

start(async () => {
  await front.create("events", "REALTIME", {});
  await front.push("events", rows(3));
  const sql = "SET timeoutMs = 50; SELECT COUNT(*) AS a_slow_query FROM RANGE(9999) a(x), RANGE(9999) b(y), RANGE(9999) c(z) WHERE x + y + z < 0";
  await front.post("/query/sql", { sql });
});
