// The text around the graph. Names come from the profiled program: they enter the page as text
// nodes only, never as markup.

const TOOLTIP_LINES = 4;
const TOOLTIP_OFFSET = 14;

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
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} content
 */
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/**
 * @param {FlameGraph} graph
 * @param {number} category
 */
function swatch(graph, category) {
  const made = element("span", "swatch");
  made.style.background = graph.painter.categoryFill(category, 0).color;
  return made;
}

/** @param {Thread[]} threads */
function totalCost(threads, costs = costsOf) {
  return threads.reduce((sum, thread) => costs(thread).reduce((a, b) => a + b, sum), 0);
}

/** @param {Profile} profile */
function showHeading({ title, event, seconds, threads }) {
  document.title = `${title} · flame graph`;
  const heading = byId("title", HTMLElement);
  heading.textContent = heading.title = title;
  const samples = totalCost(threads, (thread) => thread.counts);
  const facts = [formatPlural(samples, "sample"), event, `${seconds.toFixed(1)} s`, formatPlural(threads.length, "thread")];
  byId("summary", HTMLElement).textContent = facts.filter(Boolean).join(" · ");
}

/**
 * Fills the thread menu, busiest first.
 * @param {HTMLSelectElement} menu
 * @param {Thread[]} threads
 * @returns {Thread[][]} The threads of each option.
 */
function fillThreadMenu(menu, threads) {
  const total = totalCost(threads);
  const choices = [threads];
  menu.append(new Option("All threads"));
  /**
   * @param {string} heading
   * @param {(thread: Thread) => string} labelOf Threads with one label make one option.
   * @param {(groups: Thread[][]) => boolean} worthListing
   */
  const addSection = (heading, labelOf, worthListing) => {
    /** @type {Map<string, Thread[]>} */
    const groups = new Map(threads.map((thread) => [labelOf(thread), []]));
    for (const thread of threads) groups.get(labelOf(thread))?.push(thread);
    if (!worthListing([...groups.values()])) return;
    const section = menu.appendChild(document.createElement("optgroup"));
    section.label = heading;
    const options = [...groups].map(([label, members]) => ({ label, members, count: totalCost(members) }));
    for (const { label, members, count } of options.sort((a, b) => b.count - a.count)) {
      section.append(new Option(`${label} · ${formatShare(count, total)}`));
      choices.push(members);
    }
  };
  addSection("Processes", (t) => `${t.process} (${t.pid})`, (groups) => groups.length > 1);
  addSection("Thread pools", (t) => t.name.replace(/\d+/g, "*"), (groups) => groups.length > 1 && groups.length < threads.length);
  addSection("Threads", (t) => `${t.name} (${t.tid})`, () => true);
  return choices;
}

/** @param {FlameGraph} graph */
function showLegend(graph) {
  const { tree } = graph;
  const { categories, frames } = tree.table.profile;
  const used = new Set(frames.category);
  const items = tree.categoryCounts(tree.selfCounts).map((count, category) => {
    const share = element("span", "share", formatShare(count, tree.root.total));
    return element("li", "", swatch(graph, category), categories[category].label, share);
  });
  byId("legend", HTMLElement).replaceChildren(...items.filter((_, category) => used.has(category)));
}

/**
 * @param {CallTree} tree
 * @param {CallNode} node
 */
function nameOf(tree, node) {
  return node.parent ? tree.table.names[node.func] : "all";
}

/**
 * Describes the selected box, or else the one zoomed to.
 * @param {FlameGraph} graph
 */
function showStatus({ tree, selected, zoomed }) {
  const node = selected ?? zoomed;
  byId("status-name", HTMLElement).textContent = tree.root.total ? nameOf(tree, node) : "The profile has no samples.";
  const zoomShare = zoomed.parent && node.depth > zoomed.depth ? ` · ${formatShare(node.total, zoomed.total)} of the zoom` : "";
  byId("status-cost", HTMLElement).textContent =
    `${formatPlural(node.total, tree.table.unit)} · ${formatShare(node.total, tree.root.total)}${zoomShare}`;
}

/**
 * @param {FlameGraph} graph
 * @param {CallNode} node Not the root.
 */
function tooltipContent(graph, node) {
  const { tree } = graph;
  const { categories, functions, strings } = tree.table.profile;
  const name = nameOf(tree, node);
  const file = strings[functions.file[node.func]];
  const fileName = file.slice(file.lastIndexOf("/") + 1);
  /**
   * @param {number} count
   * @param {(Node | string)[]} label
   */
  const row = (count, ...label) => [
    element("span", "", ...label),
    element("span", "count", formatCount(count)),
    element("span", "share", formatShare(count, tree.root.total)),
  ];
  const lines = tree.breakdown(node, "line").filter(([line]) => line > 0).slice(0, TOOLTIP_LINES);
  const sections = [
    [...row(node.total, "Total"), ...row(tree.selfCount(node), "Self")],
    tree.breakdown(node, "category").flatMap(([category, count]) => row(count, swatch(graph, category), categories[category].label)),
    lines.flatMap(([line, count]) => row(count, `${fileName}:${line}`)),
  ];
  const short = shortName(name);
  const details = [short === name ? "" : name, file || strings[functions.image[node.func]]];
  return [
    element("strong", "", short),
    ...details.filter(Boolean).map((text) => element("p", "", text)),
    ...sections.filter((cells) => cells.length > 0).map((cells) => element("div", "rows", ...cells)),
  ];
}

/**
 * Puts the tooltip beside a point of the window, on the side that has room.
 * @param {HTMLElement} tooltip
 * @param {number} x
 * @param {number} y
 */
function placeTooltip(tooltip, x, y) {
  /** @type {(at: number, size: number, limit: number) => number} */
  const beside = (at, size, limit) =>
    Math.round(at + TOOLTIP_OFFSET + size <= limit ? at + TOOLTIP_OFFSET : Math.max(0, at - TOOLTIP_OFFSET - size));
  tooltip.style.translate = `${beside(x, tooltip.offsetWidth, innerWidth)}px ${beside(y, tooltip.offsetHeight, innerHeight)}px`;
}
