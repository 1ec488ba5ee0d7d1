// How numbers are shown, and how text enters the page. Names come from the profiled program: they
// become text nodes only, never markup.

const COUNT_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ROUGH_FORMAT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/**
 * @param {number} count
 * @param {string} noun
 */
function formatPlural(count, noun) {
  return `${COUNT_FORMAT.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
function formatDuration(ns) {
  return ns >= 999.5e6 ? `${ROUGH_FORMAT.format(ns / 1e9)} s` : `${ROUGH_FORMAT.format(ns / 1e6)} ms`;
}

/**
 * @param {number} cost
 * @param {CostUnit} unit
 */
function formatCost(cost, unit) {
  return unit === "time" ? formatDuration(cost) : formatPlural(cost, unit);
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole === 0 ? 0 : (100 * part) / whole;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  return `${percent.toFixed(percent > 0 && percent < 0.995 ? 2 : 1)}%`;
}

/**
 * @param {number} change
 * @param {(size: number) => string} format
 */
function formatSigned(change, format) {
  return ["−", "", "+"][Math.sign(change) + 1] + format(Math.abs(change));
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} content
 */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/** @param {string} color */
function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = color;
  return made;
}
