// Queries the table orders through npm's pinot-client.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { ConnectionFactory } = require("pinot-client");

const headers = { Authorization: `Basic ${btoa("ada:secret")}` };
const options = { brokerReqHeaders: headers, controllerReqHeaders: headers };
const ways = {
  "a list of brokers": () => ConnectionFactory.fromHostList([process.env.ADDRESS], options),
  "the controller": () => ConnectionFactory.fromController(process.env.ADDRESS, options),
};

for (const [way, connect] of Object.entries(ways)) {
  test(`through ${way}`, async t => {
    const connection = await connect();
    t.after(() => connection.close());
    const reply = await connection.execute("orders", "SELECT city, SUM(items) AS n FROM orders GROUP BY city ORDER BY n");
    assert.deepEqual(reply.resultTable, {
      dataSchema: { columnNames: ["city", "n"], columnDataTypes: ["STRING", "DOUBLE"] },
      rows: [["Tromsø", 5], ["L'Aquila", 7]],
    });
    assert.equal(reply.totalDocs, 3);
    await assert.rejects(connection.execute("orders", "SELECT cty FROM orders"), /CODE 710/);
  });
}
