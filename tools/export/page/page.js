// Loads the profile, and connects the mouse, the keyboard and the controls to the graph.

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.search = byId("search", HTMLInputElement);
    this.threadMenu = byId("threads", HTMLSelectElement);
    this.invertButton = byId("invert", HTMLButtonElement);
    this.regexButton = byId("regex", HTMLButtonElement);
    this.resetButton = byId("reset", HTMLButtonElement);
    this.help = byId("help", HTMLDialogElement);
    this.tooltip = byId("tooltip", HTMLElement);

    this.table = new StackTable(profile);
    this.threadChoices = fillThreadMenu(this.threadMenu, profile.threads);
    /** @type {CallNode[]} */
    this.earlierZooms = [];
    this.graph = new FlameGraph(byId("graph", HTMLElement), byId("extent", HTMLElement), byId("canvas", HTMLCanvasElement), this.chosenTree());

    showHeading(profile);
    this.listenToControls();
    this.listenToMouse();
    document.addEventListener("keydown", (event) => this.onKey(event));
    this.showTree(this.graph.tree);
    this.graph.scroller.focus();
  }

  chosenTree() {
    return new CallTree(this.table, this.threadChoices[this.threadMenu.selectedIndex], isPressed(this.invertButton));
  }

  /** @param {CallTree} tree */
  showTree(tree) {
    this.graph.show(tree);
    this.earlierZooms = [];
    this.resetButton.disabled = true;
    this.select(null);
    this.runSearch();
    showLegend(this.graph);
  }

  /** @param {CallNode} node */
  zoom(node) {
    if (node === this.graph.zoomed) return;
    this.earlierZooms.push(this.graph.zoomed);
    this.graph.zoom(node);
    this.resetButton.disabled = !node.parent;
    this.select(node);
    this.tooltip.hidden = true;
  }

  zoomBack() {
    const earlier = this.earlierZooms.pop();
    if (!earlier) return;
    this.zoom(earlier);
    this.earlierZooms.pop();
  }

  /** @param {CallNode | null} node */
  select(node) {
    this.graph.select(node);
    showStatus(this.graph);
    this.tooltip.hidden = !node?.parent;
    if (node?.parent) this.tooltip.replaceChildren(...tooltipContent(this.graph, node));
  }

  /** @param {CallNode | null | undefined} node Where a key leads, if anywhere. */
  moveTo(node) {
    if (!node) return;
    this.graph.scrollTo(node);
    this.select(node);
    const { left, top } = this.graph.canvas.getBoundingClientRect();
    const { x, y } = this.graph.centerOf(node);
    placeTooltip(this.tooltip, left + x, top + y);
  }

  /** @param {boolean} up */
  moveVertically(up) {
    const { selected, tree, zoomed } = this.graph;
    if (!selected) this.moveTo(zoomed);
    else if (up === tree.inverted) this.moveTo(selected.parent);
    else this.moveTo(this.graph.visibleChildren(selected).sort(widestFirst)[0]);
  }

  /** @param {1 | -1} step */
  moveSideways(step) {
    const from = this.graph.selected ?? this.graph.zoomed;
    const row = this.graph.visibleNodes().filter((node) => node.depth === from.depth);
    this.moveTo(row[row.indexOf(from) + step] ?? from);
  }

  /** @param {1 | -1} step */
  moveToMatch(step) {
    const { matches, selected, tree } = this.graph;
    if (!matches) return;
    const found = this.graph.visibleNodes().filter((node) => matches[node.func]).sort(widestFirst);
    // A hot function with many callers may have no box that is wide enough to draw.
    const hidden = found.length === 0 && tree.hottestMatch(matches);
    if (hidden) {
      this.zoom(hidden);
      found.push(hidden);
    }
    const at = selected ? found.indexOf(selected) : NONE;
    this.moveTo(at === NONE ? found[0] : found.at((at + step) % found.length));
  }

  runSearch() {
    const { graph } = this;
    const output = byId("matched", HTMLOutputElement);
    const pattern = searchPattern(this.search.value, isPressed(this.regexButton));
    graph.matches = pattern && this.table.names.map((name) => pattern.test(name));
    const counts = graph.matches && graph.tree.matchedCounts(graph.matches);
    if (counts) output.value = `${formatShare(counts.reduce((a, b) => a + b, 0), graph.tree.root.total)} matched`;
    else output.value = this.search.value ? "invalid pattern" : "";
    graph.invalidate();
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    applyTheme(dark);
    this.graph.recolor();
    this.select(null);
    showLegend(this.graph);
  }

  listenToControls() {
    this.search.addEventListener("input", () => this.runSearch());
    this.threadMenu.addEventListener("change", () => this.showTree(this.chosenTree()));
    onToggle(this.regexButton, () => this.runSearch());
    onToggle(this.invertButton, () => this.showTree(this.chosenTree()));
    this.resetButton.addEventListener("click", () => this.zoom(this.graph.tree.root));
    byId("theme", HTMLElement).addEventListener("click", () => this.setTheme(document.documentElement.dataset.theme !== "dark"));
    byId("show-help", HTMLElement).addEventListener("click", () => this.help.showModal());
    PREFERS_DARK.addEventListener("change", () => this.setTheme(PREFERS_DARK.matches));
  }

  listenToMouse() {
    const { canvas } = this.graph;
    canvas.addEventListener("mousemove", (event) => {
      const node = this.graph.nodeAt(event.offsetX, event.offsetY);
      canvas.style.cursor = node ? "pointer" : "";
      if (node !== this.graph.selected) this.select(node);
      if (!this.tooltip.hidden) placeTooltip(this.tooltip, event.clientX, event.clientY);
    });
    canvas.addEventListener("mouseleave", () => this.select(null));
    canvas.addEventListener("wheel", () => this.select(null), { passive: true });
    canvas.addEventListener("click", (event) => {
      const node = this.graph.nodeAt(event.offsetX, event.offsetY);
      if (node) this.zoom(node);
    });
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const action = this.help.open ? undefined : this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {(() => void) | undefined}
   */
  actionFor({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
    const { scroller, selected, tree, zoomed } = this.graph;
    const focusSearch = () => {
      this.search.focus();
      this.search.select();
    };
    const clearSearch = () => {
      this.search.value = "";
      this.runSearch();
      scroller.focus();
    };
    // The browser's own search cannot see into a canvas.
    if (ctrlKey || metaKey || altKey) return key === "f" && !altKey ? focusSearch : undefined;
    if (target === this.search) return { Enter: () => this.moveToMatch(shiftKey ? -1 : 1), Escape: clearSearch }[key];
    if (target === this.threadMenu || (key === "Enter" && target instanceof HTMLButtonElement)) return undefined;
    /** @type {(move: () => void) => () => void} */
    const inGraph = (move) => () => {
      scroller.focus();
      move();
    };
    return {
      ArrowUp: inGraph(() => this.moveVertically(true)),
      ArrowDown: inGraph(() => this.moveVertically(false)),
      ArrowLeft: inGraph(() => this.moveSideways(-1)),
      ArrowRight: inGraph(() => this.moveSideways(1)),
      n: inGraph(() => this.moveToMatch(1)),
      N: inGraph(() => this.moveToMatch(-1)),
      Enter: () => this.zoom(selected ?? zoomed),
      Backspace: () => this.zoomBack(),
      Escape: zoomed.parent ? () => this.zoom(tree.root) : clearSearch,
      "/": focusSearch,
      "?": () => this.help.showModal(),
      c: () => navigator.clipboard?.writeText(nameOf(tree, selected ?? zoomed)),
      i: () => this.invertButton.click(),
      t: () => byId("theme", HTMLElement).click(),
    }[key];
  }
}

/** @type {(a: CallNode, b: CallNode) => number} */
const widestFirst = (a, b) => b.total - a.total;

/** @param {HTMLButtonElement} button */
function isPressed(button) {
  return button.getAttribute("aria-pressed") === "true";
}

/**
 * @param {HTMLButtonElement} button
 * @param {() => void} changed
 */
function onToggle(button, changed) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    changed();
  });
}

/**
 * @param {string} text Matches either case unless it holds a capital.
 * @param {boolean} isRegex
 * @returns {RegExp | null} Null for an empty or invalid pattern.
 */
function searchPattern(text, isRegex) {
  if (!text) return null;
  try {
    return new RegExp(isRegex ? text : text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), text === text.toLowerCase() ? "i" : "");
  } catch {
    return null;
  }
}

/** @param {boolean} dark */
function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

/** @returns {Promise<Profile>} From the page's gzipped JSON in base64. */
async function readProfile() {
  const text = atob(byId("profile", HTMLScriptElement).text);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
applyTheme(PREFERS_DARK.matches);
readProfile()
  .then((profile) => new Page(profile))
  .catch((error) => {
    byId("summary", HTMLElement).textContent = `Cannot show the profile: ${error}`;
    console.error(error);
  });
