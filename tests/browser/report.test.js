// Drives a campaign's report in Chromium. SENDRA names the binary, and CHROMIUM the browser.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const HOSTILE = "</script><script>window.ran = true</script><img src=x onerror='window.ran = true'>";
const get = (operationId) => ({
  get: {
    operationId,
    summary: HOSTILE,
    parameters: [{ name: "kind", in: "query", schema: { enum: ["plain", HOSTILE] } }],
    responses: { default: { description: "any" } },
  },
});
const DOCUMENT = { openapi: "3.0.0", info: { title: HOSTILE }, paths: { "/calm": get("calm"), "/crash": get("crash") } };

test("the report filters, expands and copies, fetches nothing, and shows markup as text", async (t) => {
  const server = createServer((request, reply) =>
    request.url.startsWith("/crash") ? reply.writeHead(500).end(HOSTILE) : reply.end(JSON.stringify(DOCUMENT)),
  );
  await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
  const [url, out] = [`http://127.0.0.1:${server.address().port}`, mkdtempSync(join(tmpdir(), "report"))];
  t.after(() => rmSync(out, { recursive: true }));
  const flags = ["--url", url, "--out", out, "--set", "schedule.requestsBeforeStopping=100"];
  const exit = await new Promise((done) => execFile(process.env.SENDRA, ["campaign", `${url}/api.json`, ...flags], done));
  server.close();
  assert.equal(exit?.code, 1);

  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  t.after(() => browser.close());
  const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
  const [errors, fetched, file] = [[], [], pathToFileURL(join(out, "report.html")).href];
  page.on("console", (message) => errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("request", (request) => fetched.push(request.url()));
  await page.goto(file);

  for (const closed of await page.locator("details").all()) await closed.evaluate((details) => (details.open = true));
  assert.ok(await page.locator("pre", { hasText: HOSTILE }).first().isVisible());
  const curl = page.locator("figure", { hasText: /curl .*crash/ }).first();
  await curl.locator(".copy").click();
  await curl.getByText("Copied").waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^curl .*\/crash/s);

  const operations = page.locator("button.expand:visible");
  assert.equal(await operations.count(), 2);
  const table = await page.locator("[id]:has(button.expand)").last().getAttribute("id");
  await page.locator(`[data-filter="${table}"]`).fill("calm");
  assert.equal(await operations.count(), 1);
  await operations.press("Enter");
  assert.ok((await page.locator(".tree").textContent()).includes("</script><script>"));

  assert.deepEqual([errors, fetched, await page.evaluate(() => window.ran)], [[], [file], undefined]);
});
