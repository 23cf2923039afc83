// What the scenarios share. browser_test.go starts their servers, and runs each file of them.

const assert = require("node:assert/strict");
const { after, before, describe, test } = require("node:test");
const { chromium } = require("playwright-core");

const { CHROMIUM, GAMAY_SCREENSHOTS } = process.env;
const patienceMs = 60_000;
const scenarios = [];

/** Declares a test with a page of its own, which must neither throw nor ask for anything beyond its server. */
function scenario(name, address, steps) {
  scenarios.push({ name, address, steps });
}

/** Runs the scenarios, once prepare has made their tables. They mostly wait for the page's timers, so they overlap. */
function start(prepare) {
  describe("in Chromium", { concurrency: 4 }, () => {
    let browser;
    before(async () => {
      const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
      [browser] = await Promise.all([chromium.launch({ executablePath: CHROMIUM, args }), prepare()]);
    });
    after(() => browser?.close());
    for (const each of scenarios) test(each.name, () => play(browser, each));
  });
}

async function play(browser, { address, steps }) {
  const context = await browser.newContext({ colorScheme: "light", viewport: { width: 1280, height: 720 } });
  context.setDefaultTimeout(patienceMs);
  const faults = [];
  context.on("weberror", error => faults.push(error.error().stack));
  context.on("request", request => request.url().includes(new URL(address).origin) || faults.push(request.url()));
  await context.clock.install(); // it keeps time, until a scenario moves it on
  const page = await context.newPage();
  try {
    await page.goto(address);
    await steps(page);
  } catch (error) {
    faults.push(error.stack, `The page says: ${(await page.locator("main").innerText()).slice(0, 1500)}`);
  }
  await context.close();
  assert.ok(!faults.length, faults.join("\n"));
}

async function eventually(check) {
  for (const deadline = Date.now() + patienceMs; !(await check()); await new Promise(resolve => setTimeout(resolve, 25))) {
    assert.ok(Date.now() < deadline, `${check} never holds`);
  }
}

/** A client of the HTTP API. */
class Server {
  constructor(url, token) {
    this.url = url;
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
  }

  async post(path, content, method = "POST") {
    const body = typeof content === "object" ? JSON.stringify(content) : content;
    const response = await fetch(this.url + path, { method, body, headers: this.headers });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${text}`);
    return JSON.parse(text);
  }

  get(path) {
    return this.post(path, undefined, "GET");
  }

  /** columns maps names to types. The table also gets ts, a TIMESTAMP. */
  static schema(name, columns) {
    return {
      schemaName: name,
      dimensionFieldSpecs: Object.entries(columns).map(([name, dataType]) => ({ name, dataType })),
      dateTimeFieldSpecs: [{ name: "ts", dataType: "TIMESTAMP", format: "TIMESTAMP", granularity: "1:MILLISECONDS" }],
    };
  }

  async create(name, tableType, columns, more = {}) {
    await this.post("/schemas", Server.schema(name, columns));
    const tableIndexConfig = tableType === "REALTIME" ? { streamConfigs: { streamType: "push" } } : {};
    await this.post("/tables", { tableName: name, tableType, tenants: {}, segmentsConfig: { timeColumnName: "ts" }, tableIndexConfig, ...more });
  }

  push(table, rows) {
    return this.post(`/ingest/${table}`, jsonLines(rows));
  }

  /** Without a name, the server chooses one. */
  upload(table, name, rows) {
    const batch = { inputFormat: "json", ...(name && { "segmentNameGenerator.type": "fixed", "segmentNameGenerator.configs.segment.name": name }) };
    const parameters = new URLSearchParams({ tableNameWithType: `${table}_OFFLINE`, batchConfigMapStr: JSON.stringify(batch) });
    return this.post(`/ingestFromFile?${parameters}`, jsonLines(rows));
  }

  async pause(table) {
    await this.post(`/tables/${table}/pauseConsumption`);
    await eventually(async () => !(await this.get(`/tables/${table}/pauseStatus`)).consumingSegments.length);
  }
}

const jsonLines = rows => rows.map(row => `${JSON.stringify(row)}\n`).join("");

/** Makes n rows, a minute apart. */
const rows = (n, row = () => ({})) => Array.from({ length: n }, (_, i) => ({ ts: Date.UTC(2026, 0, 1, 0, i), ...row(i) }));

const editor = page => page.getByRole("textbox", { name: "SQL" });

async function type(page, sql) {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(sql);
}

async function run(page, sql) {
  await type(page, sql);
  await page.keyboard.press("ControlOrMeta+Enter");
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const selectText = locator => locator.evaluate(element => getSelection().selectAllChildren(element));
const selection = page => page.evaluate(() => getSelection().toString().trim());

async function signIn(page, user, secret) {
  await page.getByLabel("User").fill(user);
  await page.getByLabel("Password or token").fill(secret);
  await page.keyboard.press("Enter");
}

/** Calls check at each width, where the page as a whole must not scroll sideways. GAMAY_SCREENSHOTS names a folder for pictures. */
async function atEachWidth(page, name, check = () => {}) {
  for (const width of [420, 800, 1280]) {
    await page.setViewportSize({ width, height: GAMAY_SCREENSHOTS ? 1000 : 720 });
    await eventually(() => page.evaluate(() => [...document.querySelectorAll("html, main, .report")].every(e => e.scrollWidth <= e.clientWidth)));
    await check();
    for (const colorScheme of GAMAY_SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await see(page, `html[data-theme=${colorScheme}]`);
      await page.screenshot({ path: `${GAMAY_SCREENSHOTS}/${name}-${width}-${colorScheme}.png` });
    }
  }
}

module.exports = { Server, atEachWidth, editor, eventually, press, rows, run, scenario, see, selectText, selection, signIn, start, type };
