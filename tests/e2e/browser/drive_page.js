// Uses a flame graph of programs/export as a person would, and prints what it saw as JSON.
// node drive_page.js CHROMIUM PAGE WEIGHTED-PAGE
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, file, weightedFile] = process.argv.slice(2);
const offline = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const browser = await chromium.launch({ executablePath, args: offline });
const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, reducedMotion: "reduce", colorScheme: "light" });
page.setDefaultTimeout(120_000);

const seen = { problems: [], requests: [] };
page.on("console", (message) => seen.problems.push(message.text()));
page.on("pageerror", (error) => seen.problems.push(String(error)));
page.on("dialog", (dialog) => (seen.problems.push("a dialog opened"), dialog.dismiss()));
page.on("request", (request) => /^(data|blob):/.test(request.url()) || seen.requests.push(request.url()));

const text = (selector) => page.textContent(selector);
const status = async () => ({ name: await text("#status-name"), cost: await text("#status-cost") });
const drawn = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function search(pattern) {
  await page.fill("#search", pattern);
  return text("#matched");
}

/** The widest run of the search's colour on the canvas: its share of the width, and its middle. */
async function highlight() {
  await drawn();
  return page.evaluate(() => {
    const canvas = document.querySelector("canvas");
    const { width, height } = canvas;
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, width, height);
    const color = parseInt(getComputedStyle(canvas).getPropertyValue("--match").slice(1), 16);
    const { left, top } = canvas.getBoundingClientRect();
    let widest = { share: 0 };
    for (let y = 0; y < height; y++) {
      for (let x = 0, first = 0, last = -Infinity; x < width; x++) {
        const at = 4 * (y * width + x);
        if (((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) !== color || data[at + 3] !== 255) continue;
        // A label's letters interrupt a box, but only briefly.
        if (x - last > 10) first = x;
        last = x;
        const run = x + 1 - first;
        if (run / width > widest.share) widest = { share: run / width, x: left + x - run / 2, y: top + y + 4 };
      }
    }
    return widest;
  });
}

try {
  await page.goto(pathToFileURL(file).href);
  await page.waitForSelector("#legend li");
  seen.start = await status();
  seen.legend = await page.locator("#legend li").allTextContents();
  seen.threads = await page.locator("#threads option").allTextContents();

  await press("/");
  await page.keyboard.type("checkoutloop");
  seen.matched = await text("#matched");
  const box = await highlight();
  await page.mouse.move(box.x, box.y);
  seen.hovered = await status();
  seen.tooltip = await page.innerText("#tooltip");
  await page.mouse.click(box.x, box.y);
  const zoomed = await highlight();
  await page.mouse.move(0, 0);
  await press("ArrowUp", "ArrowUp");
  seen.callee = await status();
  await press("Escape");
  seen.widths = { before: box.share, zoomed: zoomed.share, reset: (await highlight()).share };
  await press("n", "Enter");
  seen.widths.zoomedByKey = (await highlight()).share;
  await press("Backspace");
  seen.widths.back = (await highlight()).share;

  await press("n", "Enter");
  await search("onerror");
  await press("Enter");
  seen.outOfSight = { ...(await status()), width: (await highlight()).share };
  await page.click("#reset");

  seen.literal = await search("Shop.(tax|price)");
  await page.click("#regex");
  seen.regex = await text("#matched");
  seen.invalid = await search("(");
  await page.click("#regex");

  await search("onerror");
  await press("Enter");
  seen.hostile = { ...(await status()), tooltip: await text("#tooltip") };
  seen.injected = await page.locator("img, b").count();

  await press("Escape", "i", "ArrowDown", "ArrowDown");
  seen.hottest = await status();

  await page.selectOption("#threads", seen.threads.find((label) => label.startsWith("till (")));
  seen.till = await status();
  seen.hostileInTill = await search("onerror");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  seen.backgrounds = [await background()];
  await page.emulateMedia({ colorScheme: "dark" });
  await drawn();
  seen.backgrounds.push(await background());
  await press("Escape", "t");
  seen.backgrounds.push(await background());

  await page.goto(pathToFileURL(weightedFile).href);
  await page.waitForSelector("#legend li");
  seen.weighted = { ...(await status()), summary: await text("#summary") };
} finally {
  await browser.close();
}
console.log(JSON.stringify(seen));
