// Connects the controls, the pointer and the keyboard to the page.

/** Keys that a focused menu or button needs for itself. */
const MENU_KEYS = ["enter", " ", "arrowup", "arrowdown", "arrowleft", "arrowright"];

/** The buttons that switch a part of the view, each with that part's name as its id. */
const SWITCHES = /** @type {const} */ (["regex", "inverted", "own", "share"]);

/** @param {Page} page */
function listenToControls(page) {
  /** @type {(id: string, action: () => void) => void} */
  const onClick = (id, action) => byId(id, HTMLElement).addEventListener("click", action);
  page.searchBox.addEventListener("input", () => page.adjust({ search: page.searchBox.value, chosen: [] }));
  page.threadMenu.addEventListener("change", () => page.go({ threads: page.threadMenu.value }));
  page.stateMenu.addEventListener("change", () => page.go({ state: page.stateMenu.value }));
  onClick("regex", () => page.adjust({ regex: !page.view.regex }));
  onClick("inverted", () => page.go({ inverted: !page.view.inverted }));
  onClick("own", () => page.toggleOwnCode());
  onClick("share", () => page.go({ share: !page.view.share }));
  onClick("table", () => page.adjust({ table: page.hasTable ? "hidden" : "shown" }));
  onClick("back", () => page.back());
  onClick("reset", () => page.resetZoom());
  onClick("show-details", () => page.showDetails(page.details.hidden));
  onClick("copy", () => page.copyName());
  onClick("choose", () => {
    page.showDetails(false);
    page.adjust({ chosen: [page.current.func], table: "shown" });
  });
  onClick("theme", () => page.setTheme(document.documentElement.dataset.theme !== "dark"));
  onClick("show-help", () => byId("help", HTMLDialogElement).showModal());
  PREFERS_DARK.addEventListener("change", () => page.setTheme(PREFERS_DARK.matches));
  HAS_ROOM_FOR_TABLE.addEventListener("change", () => page.render());
  addEventListener("popstate", () => page.followAddress());
}

/** @param {Page} page */
function listenToPointer(page) {
  const { graph } = page;
  const { canvas } = graph;
  canvas.addEventListener("pointermove", (event) => {
    // A finger would cover the tooltip, and never leave it.
    if (event.pointerType === "touch") return;
    page.hover(graph.nodeAt(event.offsetX, event.offsetY));
    if (graph.hovered) placeTooltip(page.tooltip, event.clientX, event.clientY);
  });
  canvas.addEventListener("pointerleave", () => page.hover(null));
  canvas.addEventListener("wheel", () => page.hover(null), { passive: true });
  canvas.addEventListener("click", (event) => {
    // By the second click of a double click, another box has moved under the pointer.
    const node = event.detail > 1 ? null : graph.nodeAt(event.offsetX, event.offsetY);
    if (node) page.zoom(node);
  });
}

/** @param {Page} page */
function listenToKeys(page) {
  document.addEventListener("keydown", (event) => {
    const action = byId("help", HTMLDialogElement).open || event.isComposing ? undefined : actionFor(page, event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/**
 * @param {Page} page
 * @param {KeyboardEvent} event
 * @returns {(() => void) | undefined}
 */
function actionFor(page, { key: typed, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const { graph, searchBox, activity } = page;
  const key = typed.toLowerCase();
  const focusSearch = () => {
    searchBox.focus();
    searchBox.select();
  };
  const clearSearch = () => {
    page.adjust({ search: "", chosen: [] });
    graph.scroller.focus();
  };
  const nextMatch = () => page.visitMatch(shiftKey ? -1 : 1);
  // The browser's own search cannot see into a canvas.
  if (ctrlKey || metaKey || altKey) return key === "f" && !altKey ? focusSearch : undefined;
  if (target === searchBox) return { enter: nextMatch, escape: clearSearch }[key];
  if (target === activity.track && /^arrow(left|right)$/.test(key)) {
    return () => activity.nudge(shiftKey ? 1 : 0, key === "arrowleft" ? -1 : 1);
  }
  if (target instanceof HTMLElement && MENU_KEYS.includes(key)) {
    if (target.matches("select, aside *") || (key === "enter" && target.matches("button, summary"))) return undefined;
  }

  /** @type {(move: () => void) => () => void} */
  const inGraph = (move) => () => {
    graph.scroller.focus();
    move();
  };
  /** @type {(id: string) => () => void} */
  const click = (id) => () => byId(id, HTMLElement).click();
  const escape = () => {
    if (!page.details.hidden) page.showDetails(false);
    else if (page.isZoomed) page.resetZoom();
    else clearSearch();
  };
  return {
    arrowup: inGraph(() => page.moveTo(verticalNeighbour(graph, true))),
    arrowdown: inGraph(() => page.moveTo(verticalNeighbour(graph, false))),
    arrowleft: inGraph(() => page.moveTo(neighbourInRow(graph, -1))),
    arrowright: inGraph(() => page.moveTo(neighbourInRow(graph, 1))),
    n: inGraph(nextMatch),
    enter: () => page.zoom(page.current),
    backspace: click("back"),
    escape,
    "/": focusSearch,
    "?": click("show-help"),
    c: click("copy"),
    d: click("show-details"),
    f: click("table"),
    i: click("inverted"),
    o: click("own"),
    t: click("theme"),
  }[key];
}

/**
 * @param {FlameGraph} graph
 * @param {boolean} up
 * @returns {CallNode | null | undefined} Its parent, or its widest child.
 */
function verticalNeighbour(graph, up) {
  const from = graph.selected ?? graph.zoomed;
  return up === graph.tree.inverted ? from.parent : graph.visibleChildren(from).sort((a, b) => b.total - a.total)[0];
}

/**
 * @param {FlameGraph} graph
 * @param {1 | -1} step
 */
function neighbourInRow(graph, step) {
  const from = graph.selected ?? graph.zoomed;
  const row = graph.visibleNodes().filter((node) => node.depth === from.depth);
  return row[row.indexOf(from) + step] ?? from;
}
