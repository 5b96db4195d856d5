// Drives the HTML reports in Chromium. SENDRA names the binary, and CHROMIUM the browser.
import assert from "node:assert/strict";
import { execFile, execSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const HOSTILE = "</script><script>window.ran = true</script><img src=x onerror='window.ran = true'>";
const LONG_PATH = `/locked/${"a".repeat(150)}`;
const get = (operationId, parameters = [{ name: "kind", in: "query", schema: { enum: ["plain", HOSTILE] } }]) => ({
  get: { operationId, summary: HOSTILE, parameters, responses: { 200: { description: "any" } } },
});
const paths = { "/calm": get("calm"), "/crash": get("boom"), [LONG_PATH]: get("locked", []), "/me": { delete: {} } };
const DOCUMENT = { openapi: "3.0.0", info: { title: HOSTILE }, paths };

const folder = mkdtempSync(join(tmpdir(), "report"));
let edition = 1;
let browser;
const server = createServer((request, reply) => {
  if (request.url.startsWith("/crash")) reply.writeHead(500).end(HOSTILE.repeat(100));
  else if (request.url.startsWith("/locked")) reply.writeHead(403).end("only for an admin");
  else if (request.url === "/thing") reply.writeHead(200 + edition).end("x".repeat(3000));
  else reply.end(JSON.stringify(DOCUMENT));
});

const run = (program, flags) =>
  new Promise((done) => execFile(program, flags, { cwd: folder }, (error, stdout) => done({ code: error?.code ?? 0, stdout })));
const sendra = (line) => run(process.env.SENDRA, line.split(" "));

before(async () => {
  await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
  const url = `http://127.0.0.1:${server.address().port}`;
  const few = "--set schedule.requestsBeforeStopping=100";
  assert.equal((await sendra(`campaign ${url}/api.json --url ${url} --out out ${few}`)).code, 1);
  writeFileSync(join(folder, "thing.yaml"), `{method: GET, url: '${url}/thing', assertions: {status: 201}}`);
  writeFileSync(join(folder, "production.json"), (await sendra("test thing.yaml --json")).stdout);
  edition = 2;
  writeFileSync(join(folder, "staging.json"), (await sendra("test thing.yaml --json --html test.html")).stdout);
  await sendra("diff production.json staging.json --html diff.html");
  await sendra(`campaign ${url}/api.json --url ${url} --out short --set schedule.requestsBeforeStopping=1`);
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
});

after(async () => {
  await browser?.close();
  server.close();
  rmSync(folder, { recursive: true });
});

/** Opens a page, and at the test's end checks that it logged, fetched and ran nothing. */
async function open(t, name, viewport = { width: 1200, height: 800 }) {
  const page = await browser.newPage({ viewport, permissions: ["clipboard-read", "clipboard-write"] });
  const [trouble, file] = [[], pathToFileURL(join(folder, name)).href];
  page.on("console", (message) => trouble.push(message.text()));
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("request", (request) => request.url().startsWith(file) || trouble.push(request.url()));
  t.after(async () => assert.deepEqual([trouble, await page.evaluate(() => window.ran)], [[], undefined]));
  await page.goto(file);
  return page;
}

async function openAll(page) {
  await page.locator("details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
  for (const button of await page.locator("button.expand").all()) await button.press("Enter");
}

test("causes lead, worst first, with the method and path beside each operation's name", async (t) => {
  const page = await open(t, "out/report.html");
  assert.equal(await page.locator("h2").first().textContent(), "Causes");
  const first = page.locator(".group").first();
  assert.match(await first.textContent(), /error.*F100.*Trigger: an ordinary request.*Reach: 1 operation, \d+ faults/s);
  assert.match(await first.locator(".card summary").textContent(), /GET \/crash boom → 500/);
});

test("markup stays text, what is cut says so, and what is copied works", async (t) => {
  const page = await open(t, "out/report.html");
  await openAll(page);
  const reply = page.locator("figure", { hasText: /^Reply.*500/s }).first();
  assert.ok((await reply.textContent()).includes(HOSTILE));
  assert.deepEqual([await reply.getByText("cut short").count(), await reply.locator(".copy").count()], [1, 0]);
  assert.ok((await page.locator(".tree").first().textContent()).includes("</script><script>"));
  const copied = async (text) => {
    const figure = page.locator("figure", { hasText: text }).first();
    await figure.locator(".copy").click();
    await figure.getByText("Copied").waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  assert.match((await run("sh", ["-c", `no_proxy=* ${await copied(/curl .*crash/)}`])).stdout, /^HTTP\/1.1 500/);
  const command = (await copied(/Run it/)).replace(/^sendra/, `'${process.env.SENDRA}'`);
  assert.match((await run("sh", ["-c", command])).stdout, /F100/);
  execSync("mkdir empty", { cwd: folder });
  writeFileSync(join(folder, "empty/pasted.yaml"), await copied(/^faults\/F920/));
  assert.match((await sendra(`test empty --url http://127.0.0.1:${server.address().port}`)).stdout, /F920/);
});

test("filters cover status, path and severity, count what they show, and survive a reload", async (t) => {
  const page = await open(t, "out/report.html");
  const [bar, shown] = [page.locator('[data-list="problem-list"]'), page.locator("#problem-list [data-row]:visible")];
  await bar.locator('[name="severity"]').selectOption("error");
  assert.match(await bar.locator("output").textContent(), /^1 of \d+ problems match/);
  assert.equal(await page.locator(".group:visible [data-count]").textContent(), "1 of 1 problem");
  await bar.locator('[name="status"]').selectOption("403");
  assert.equal(await bar.locator("output").textContent(), "No problems match.");
  await bar.locator('[name="severity"]').selectOption("");
  await bar.locator("input").fill("/locked");
  await page.reload();
  assert.deepEqual([await shown.count(), await bar.locator("input").inputValue()], [1, "/locked"]);
  await page.locator('[data-list="operation-list"] input').fill("calm");
  assert.equal(await page.locator("button.expand:visible").count(), 1);
});

test("each cause and problem has a link that opens it, whatever the filter", async (t) => {
  const page = await open(t, "out/report.html");
  const links = await page.locator("a.link").evaluateAll((all) => all.map((link) => link.hash));
  assert.equal(new Set(links).size, await page.locator(".group, #problem-list .card").count());
  await page.locator('[data-list="problem-list"] input').fill("nothing has this");
  await page.evaluate((hash) => (location.hash = hash), links.at(-1));
  await page.locator(`${links.at(-1)} pre`).first().waitFor();
});

test("blocked operations get advice, coverage says what to send, and an uncalled operation has no percentage", async (t) => {
  const text = await (await open(t, "out/report.html")).locator("main").textContent();
  assert.match(text, /403Try this: give the credentials of an administrator\.1 operation/);
  assert.match(text, /What to send next.*send a request that it accepts/s);
  const row = (await open(t, "short/report.html")).locator("#operation-list tbody", { hasText: "/me" });
  assert.match(await row.textContent(), /never called$/);
});

test("a diff names its runs and says what HIGH means", async (t) => {
  const text = await (await open(t, "diff.html")).locator("body").textContent();
  assert.match(text, /Before: production\.json\. After: staging\.json\..*HIGH is likely to break a client/s);
});

for (const name of ["out/report.html", "test.html", "diff.html"]) {
  test(`${name} fits 390 px with its lists open, and no bar hides the focus`, async (t) => {
    const page = await open(t, name, { width: 390, height: 500 });
    await openAll(page);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 390));
    await page.locator("main :is(summary, button, pre)").last().focus();
    for (let presses = 0; presses < 60; presses++) {
      await page.keyboard.press("Shift+Tab");
      const isHidden = await page.evaluate(() => {
        const { bottom, top, height } = document.activeElement.getBoundingClientRect();
        const bar = document.querySelector("nav").getBoundingClientRect().bottom;
        return Boolean(document.activeElement.closest("main")) && (height < 100 ? top : bottom) < bar - 1;
      });
      assert.equal(isHidden, false);
    }
  });
}
