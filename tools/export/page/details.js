// What is known of one box: in short in the footer, and in full in the tooltip and the details.

const HOTTEST_LINES = 4;
const TOOLTIP_OFFSET = 14;

/** @param {CallTree} tree */
function rootName({ scope, profile }) {
  return scope?.parent ? `all within ${profile.shortNames[scope.func]}` : "all";
}

/**
 * @param {CallTree} tree
 * @param {CallNode} node
 * @param {"names" | "shortNames"} form
 */
function nameOf(tree, node, form) {
  return node.parent ? tree.profile[form][node.func] : rootName(tree);
}

/**
 * A box's costs, each with what it counts.
 * @param {CallTree} tree
 * @param {CallNode} node
 * @returns {[label: string, cost: Cost][]}
 */
function costsOf(tree, node) {
  if (!node.parent) return [["Total", node]];
  if (!tree.inverted) return [["Total", node], ["Self", tree.selfCost(node)]];
  return [[node.depth === 1 ? "Self" : `Self of ${tree.profile.shortNames[node.path[0]]} by this path`, node]];
}

/**
 * @param {CallTree} tree
 * @param {CallNode} node
 * @returns {{place: string, cost: number}[]} Such as "HashMap.java:338". A caller's are its call sites.
 */
function hottestLines(tree, node) {
  const file = tree.profile.files[node.func] ?? "";
  // The lines of two versions of a program cannot be added up.
  const lines = tree.profile.isComparison ? [] : tree.breakdown(node, ({ line }) => line);
  return lines
    .filter(({ frame }) => frame.line > 0)
    .slice(0, HOTTEST_LINES)
    .map(({ frame, cost }) => ({ place: `${file.slice(file.lastIndexOf("/") + 1)}:${frame.line}`, cost }));
}

/**
 * @param {FlameGraph} graph
 * @param {CallNode} node
 */
function showStatus({ tree, zoomed }, node) {
  const { subset, profile } = tree;
  const facts = costsOf(tree, node).map(([label, cost], index) => {
    if (profile.isComparison) return `${label} ${subset.formatChange(cost)}`;
    return `${label} ${formatShare(cost.total, subset.all.total)}${index === 0 ? ` (${formatCost(cost.total, profile.units[0])})` : ""}`;
  });
  if (zoomed.parent && node.depth > zoomed.depth) facts.push(`${formatShare(node.total, zoomed.total)} of the zoom`);
  facts.push(hottestLines(tree, node)[0]?.place ?? "");
  byId("status-name", HTMLElement).textContent = nameOf(tree, node, "shortNames");
  byId("status-cost", HTMLElement).textContent = facts.filter(Boolean).join(" · ");
}

/**
 * @param {(Node | string)[]} label
 * @param {string} amount
 * @param {string} share
 */
function detailRow(label, amount, share) {
  return [element("span", "", ...label), element("span", "count", amount), element("span", "share", share)];
}

/**
 * @param {FlameGraph} graph
 * @param {CallNode} node
 */
function recordedRows({ tree, palette }, node) {
  const { profile, subset } = tree;
  /** @type {(cost: number, ...label: (Node | string)[]) => HTMLElement[]} */
  const row = (cost, ...label) => detailRow(label, formatCost(cost, profile.units[0]), formatShare(cost, subset.all.total));
  /** @param {Frame} frame */
  const howItRan = ({ kind, tier }) => {
    const { key, label } = profile.kinds[kind];
    return tier && key !== "interpreter" ? `${label} · ${tier}` : label;
  };
  return [
    costsOf(tree, node).flatMap(([label, cost]) => row(cost.total, label)),
    tree.breakdown(node, howItRan).flatMap(({ frame, cost }) => row(cost, swatch(palette.colorOf(frame.kind)), howItRan(frame))),
    hottestLines(tree, node).flatMap(({ place, cost }) => row(cost, place)),
  ];
}

/**
 * @param {FlameGraph} graph
 * @param {CallNode} node
 */
function comparedRows({ tree, palette }, node) {
  const { profile, subset } = tree;
  return costsOf(tree, node).map(([label, cost]) => {
    const amounts = [cost.before / subset.scale, cost.total - cost.before];
    let verdict = formatSigned(subset.change(cost), (size) => formatShare(size, cost.before));
    if (cost.total > 0 && amounts.includes(0)) verdict = cost.before === 0 ? "new" : "vanished";
    const change = [swatch(palette.changeFill(subset, cost).color), subset.isNoise(cost) ? "Change, within noise" : "Change"];
    return [
      ...amounts.flatMap((amount, side) =>
        detailRow([`${label}, ${["before", "after"][side]}`], formatCost(amount, profile.units[side]), formatShare(amount, subset.sides[side].cost)),
      ),
      ...detailRow(change, subset.formatChange(cost), verdict),
    ];
  });
}

/**
 * @param {FlameGraph} graph
 * @param {CallNode} node
 */
function detailsOf(graph, node) {
  const { tree } = graph;
  const { files, modules, isComparison } = tree.profile;
  const name = nameOf(tree, node, "names");
  const short = nameOf(tree, node, "shortNames");
  const origin = [short === name ? "" : name, files[node.func] || modules[node.func]];
  const sections = isComparison ? comparedRows(graph, node) : recordedRows(graph, node);
  return [
    element("strong", "", short),
    ...origin.filter(Boolean).map((text) => element("p", "", text)),
    element("div", "rows", ...sections.filter((cells) => cells.length > 0).flatMap((cells) => [element("hr", ""), ...cells])),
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
