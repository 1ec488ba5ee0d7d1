// Lets a test use a browser as a person would. Reads one call a line, as a JSON array of a name and
// its arguments, and answers each with a line.
// node driver.js chrome|firefox PROGRAM
import { createInterface } from "node:readline";
import puppeteer from "puppeteer-core";

const TIMEOUT_MS = 120_000;

// Neither browser may use the network, and neither animates.
const SETTINGS = {
  chrome: {
    pipe: true,
    args: [
      ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"],
      ...["--disable-sync", "--force-prefers-reduced-motion"],
      ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
    ],
  },
  firefox: {
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "ui.prefersReducedMotion": 1,
      "dom.ipc.processPrelaunch.enabled": false,
    },
  },
};

const [name, executablePath] = process.argv.slice(2);
const browser = await puppeteer.launch({ browser: name, executablePath, timeout: TIMEOUT_MS, ...SETTINGS[name] });
const page = await browser.newPage();
page.setDefaultTimeout(TIMEOUT_MS);

const problems = [];
page.on("console", (message) => problems.push(message.text()));
page.on("pageerror", (error) => problems.push(String(error)));
page.on("dialog", (dialog) => (problems.push("a dialog opened"), dialog.dismiss()));
page.on("request", (request) => /^(data|blob|file|about):/.test(request.url()) || problems.push(`requested ${request.url()}`));

const drawn = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** Runs in the page. The widest run of a colour on the graph: its share of the width, and its middle. */
function widestRun(property) {
  const canvas = document.getElementById("canvas");
  const { width, height } = canvas;
  const copy = new OffscreenCanvas(width, height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, width, height);
  const color = parseInt(getComputedStyle(canvas).getPropertyValue(property).trim().slice(1), 16);
  const { left, top } = canvas.getBoundingClientRect();
  const columns = new Set();
  let widest = { share: 0 };
  for (let y = 0; y < height; y++) {
    for (let x = 0, first = 0, last = -Infinity; x < width; x++) {
      const at = 4 * (y * width + x);
      if (((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) !== color || data[at + 3] !== 255) continue;
      columns.add(x);
      // A label's letters interrupt a box, but only briefly.
      if (x - last > 10) first = x;
      last = x;
      const run = x + 1 - first;
      if (run / width > widest.share) widest = { share: run / width, x: Math.round(left + x - run / 2), y: Math.round(top + y + 4) };
    }
  }
  return { ...widest, covered: columns.size / width };
}

const calls = {
  async open(url, width, height) {
    await page.goto("about:blank");
    await page.setViewport({ width, height });
    await page.goto(url);
    await page.waitForSelector("body.ready, #failure");
  },
  async reload() {
    await page.reload();
    await page.waitForSelector("body.ready");
  },
  async press(...keys) {
    for (const key of keys) {
      const chord = key.split("+");
      for (const held of chord) await page.keyboard.down(held);
      for (const held of chord.reverse()) await page.keyboard.up(held);
    }
  },
  async drag(x, y, toX) {
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(toX, y, { steps: 3 });
    await page.mouse.up();
  },
  async widest(property = "--match") {
    await drawn();
    return page.evaluate(widestRun, property);
  },
  async screenshot(path) {
    await drawn();
    await page.screenshot({ path });
  },
  async wait(expression) {
    await page.waitForFunction(expression, { polling: 25 });
  },
  async prefer(scheme) {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
    await drawn();
  },
  type: (text) => page.keyboard.type(text),
  paste: (text) => page.evaluate((typed) => document.execCommand("insertText", false, typed), text),
  click: (selector) => page.click(selector),
  select: (selector, value) => page.select(selector, value),
  move: (x, y) => page.mouse.move(x, y),
  click_at: (x, y, count = 1) => page.mouse.click(x, y, { count }),
  tap: (x, y) => page.touchscreen.tap(x, y),
  evaluate: (expression) => page.evaluate(expression),
  take_problems: () => problems.splice(0),
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [call, ...parameters] = JSON.parse(line);
    try {
      console.log(JSON.stringify({ value: (await calls[call](...parameters)) ?? null }));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    }
  }
} finally {
  await browser.close();
}
