// Holds the view, and brings every part of the page into line with it.

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
const HAS_ROOM_FOR_TABLE = matchMedia("(min-width: 1100px)");
/** A match that is narrower than this share of the graph is zoomed in on. */
const MIN_MATCH_SHARE = 0.06;
const NOTICE_MS = 1500;

/**
 * A visit to each match in turn.
 * @typedef {object} Tour
 * @property {Hit[]} hits
 * @property {number} at
 * @property {CallNode} base The zoom in which it began.
 * @property {boolean} hasZoomed
 */

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.searchBox = byId("search", HTMLInputElement);
    this.threadMenu = byId("threads", HTMLSelectElement);
    this.stateMenu = byId("state", HTMLSelectElement);
    this.tooltip = byId("tooltip", HTMLElement);
    this.details = byId("details", HTMLElement);
    this.threadChoices = fillThreadMenu(this.threadMenu, profile);
    this.stateMenu.hidden = !profile.samples.waiting.includes(1);
    byId("share", HTMLButtonElement).hidden = !profile.isComparison;
    byId("share", HTMLButtonElement).disabled = !profile.hasCommonUnit;
    showWarnings(profile);

    this.view = viewInAddress();
    this.filterKey = this.currentFilterKey();
    this.upright = new CallTree(new Subset(profile, this.currentFilter()));
    /** @type {WeakMap<CallNode, number>} How far each zoom was scrolled when it was left. */
    this.scrolls = new WeakMap();
    /** @type {CallTree | null} */
    this.inverted = null;
    this.nameSearch = new NameSearch(profile);
    this.searchKey = "";
    /** @type {Found | "searching…" | null} */
    this.found = null;
    /** @type {Uint8Array | null} The table's chosen function, in the form of a search's result. */
    this.chosenOnly = null;
    /** @type {Tour | null} */
    this.tour = null;
    /** @type {1 | -1 | null} A step that was asked for while the search still ran. */
    this.awaitedStep = null;
    this.noticeTimer = 0;

    this.graph = new FlameGraph(byId("graph", HTMLElement), byId("extent", HTMLElement), byId("canvas", HTMLCanvasElement), this.upright, new Palette(profile));
    this.activity = new ActivityStrip(profile, (range) => this.go({ range }));
    this.table = new FunctionTable((change) => this.adjust(change));
    listenToControls(this);
    listenToPointer(this);
    listenToKeys(this);
    this.describeSubset();
    this.render();
    document.body.classList.add("ready");
    this.graph.scroller.focus();
  }

  /** The box that the footer describes. */
  get current() {
    return this.graph.selected ?? this.graph.zoomed;
  }

  get isZoomed() {
    return Boolean(this.graph.zoomed.parent ?? this.graph.tree.scope?.parent);
  }

  get hasTable() {
    return this.view.table ? this.view.table === "shown" : HAS_ROOM_FOR_TABLE.matches;
  }

  get threadChoice() {
    return this.threadChoices.find(({ key }) => key === this.view.threads) ?? this.threadChoices[0];
  }

  /** @param {Partial<View>} change One that Back undoes. */
  go(change) {
    this.tour = null;
    this.update(change, true);
  }

  /** @param {Partial<View>} change One that is too small to be a step of its own. */
  adjust(change) {
    this.update(change, false);
  }

  /**
   * @param {Partial<View>} change
   * @param {boolean} isStep
   */
  update(change, isStep) {
    const view = { ...this.view, ...change };
    if (addressOf(view) !== addressOf(this.view)) putInAddress(view, isStep);
    this.view = view;
    this.render();
  }

  followAddress() {
    this.view = viewInAddress();
    this.tour = null;
    this.render();
  }

  /** A view that came by its address has no earlier one, so Back then zooms out. */
  back() {
    if (stepsTaken() > 0) {
      history.back();
      return;
    }
    this.tour = null;
    this.adjust(this.zoomReset());
  }

  resetZoom() {
    this.go(this.zoomReset());
  }

  /** @returns {Partial<View>} Within an inverted part first, and then of the whole. */
  zoomReset() {
    return this.view.inverted && this.graph.zoomed.parent ? { invertedZoom: [] } : { zoom: [], invertedZoom: [] };
  }

  /**
   * @param {CallNode} node
   * @returns {Partial<View>}
   */
  zoomTo({ path }) {
    return this.view.inverted ? { invertedZoom: path } : { zoom: path, invertedZoom: [] };
  }

  /** @param {CallNode} node */
  zoom(node) {
    if (node !== this.graph.zoomed) this.go(this.zoomTo(node));
    this.select(null);
  }

  /** The path to the zoomed box gains or loses frames, so it is found again by its hottest stack. */
  toggleOwnCode() {
    const { profile } = this;
    const own = !this.view.own;
    const { stacks, costs } = this.upright.find(this.view.zoom);
    const { caller, shownAs } = profile.shownStacks(own);
    let stack = stacks[costs.indexOf(costs.reduce((a, b) => Math.max(a, b), 0))] ?? NONE;
    if (stack !== NONE && shownAs[stack] !== stack) stack = caller[stack];
    const zoom = [];
    for (; stack !== NONE; stack = caller[stack]) zoom.push(profile.func[stack]);
    this.go({ own, zoom: zoom.reverse(), invertedZoom: [] });
  }

  /** @param {CallNode | null} node */
  hover(node) {
    const { graph, tooltip } = this;
    if (node !== graph.hovered) graph.invalidate();
    if (node && node !== graph.hovered) tooltip.replaceChildren(...detailsOf(graph, node));
    graph.hovered = node;
    graph.canvas.style.cursor = node ? "pointer" : "";
    tooltip.hidden = !node;
  }

  /** @param {CallNode | null} node */
  select(node) {
    this.graph.selected = node;
    this.graph.invalidate();
    this.hover(null);
    showStatus(this.graph, this.current);
    this.showDetails(!this.details.hidden);
  }

  /** @param {CallNode | null | undefined} node Where a key leads, if anywhere. */
  moveTo(node) {
    if (!node) return;
    this.graph.scrollTo(node);
    this.select(node);
  }

  /** @param {boolean} shown */
  showDetails(shown) {
    this.details.hidden = !shown;
    byId("show-details", HTMLElement).setAttribute("aria-expanded", String(shown));
    byId("choose", HTMLButtonElement).disabled = !this.current.parent;
    if (shown) byId("details-text", HTMLElement).replaceChildren(...detailsOf(this.graph, this.current));
  }

  async copyName() {
    const node = this.graph.hovered ?? this.current;
    const notice = byId("notice", HTMLElement);
    try {
      await navigator.clipboard.writeText(nameOf(this.graph.tree, node, "names"));
      notice.textContent = `Copied ${nameOf(this.graph.tree, node, "shortNames")}`;
    } catch {
      notice.textContent = "The browser refused to copy. Select the name under Details.";
    }
    notice.classList.add("shown");
    clearTimeout(this.noticeTimer);
    this.noticeTimer = setTimeout(() => notice.classList.remove("shown"), NOTICE_MS);
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    applyTheme(dark);
    this.graph.palette = new Palette(this.profile);
    this.describeSubset();
    this.render();
  }

  /** @param {1 | -1} step */
  visitMatch(step) {
    const { matches, zoomed, tree } = this.graph;
    if (this.found === "searching…") this.awaitedStep = step;
    if (!matches) return;
    const base = matches.costIn(zoomed) > 0 ? zoomed : tree.root;
    /** @type {Tour} */
    const tour = this.tour ?? { hits: matches.hits(base), at: step > 0 ? -1 : 0, base, hasZoomed: false };
    if (tour.hits.length === 0) return;
    tour.at = (tour.at + step + tour.hits.length) % tour.hits.length;
    const box = matches.boxOf(tour.hits[tour.at]);
    // The widest zoom in which the box is plain to see.
    let frame = box;
    while (frame !== tour.base && frame.parent && box.total >= MIN_MATCH_SHARE * frame.parent.total) frame = frame.parent;
    this.tour = tour;
    // One step back undoes all of a tour's zooms.
    this.update(frame === zoomed ? {} : this.zoomTo(frame), !tour.hasZoomed);
    tour.hasZoomed ||= frame !== zoomed;
    this.moveTo(box);
  }

  currentFilterKey() {
    const { threads, state, range, own, share } = this.view;
    return JSON.stringify([threads, state, range, own, share]);
  }

  /** @returns {Filter} Parts of the address that this profile cannot have are ignored. */
  currentFilter() {
    const { profile } = this;
    const { state, range, own, share } = this.view;
    const threads = new Uint8Array(profile.threads.length);
    for (const thread of this.threadChoice.members) threads[thread] = 1;
    const to = Math.min(range[1], profile.recordings[0].milliseconds);
    return {
      threads,
      state: !this.stateMenu.hidden && ["running", "waiting"].includes(state) ? state : "",
      range: range[0] < to && !profile.isComparison ? [range[0], to] : null,
      ownCode: own,
      byShare: share || !profile.hasCommonUnit,
    };
  }

  describeSubset() {
    showHeading(this.upright.subset, this.threadChoice);
    showLegend(this.upright.subset, this.graph.palette);
  }

  render() {
    if (this.filterKey !== this.currentFilterKey()) {
      this.filterKey = this.currentFilterKey();
      this.upright = new CallTree(new Subset(this.profile, this.currentFilter()));
      this.describeSubset();
    }
    const { graph, view, upright } = this;
    document.body.classList.toggle("with-table", this.hasTable);
    this.startSearch();
    this.showTree();

    const searched = this.found instanceof Uint8Array ? this.found : null;
    const chosen = view.chosen[0] < this.profile.names.length ? view.chosen[0] : NONE;
    if (!this.chosenOnly?.[chosen]) {
      this.chosenOnly = chosen === NONE ? null : Uint8Array.from(this.profile.names, (_, func) => Number(func === chosen));
    }
    const marked = this.chosenOnly ?? searched;
    if (graph.matches?.tree !== graph.tree || graph.matches.functions !== marked) {
      graph.matches = marked && new Matches(graph.tree, marked);
      this.tour = null;
    }
    this.activity.show(upright.subset, graph.palette, marked);
    if (this.hasTable) this.table.show(upright.subset, searched, view.sort, chosen);
    this.showControls();
    this.select(graph.selected);
  }

  showTree() {
    const { graph, view, upright } = this;
    let tree = upright;
    let zoomed = upright.find(view.zoom);
    if (view.inverted) {
      if (this.inverted?.scope !== zoomed) this.inverted = new CallTree(upright.subset, zoomed);
      tree = this.inverted;
      zoomed = tree.find(view.invertedZoom);
    }
    if (zoomed === graph.zoomed) return;
    this.scrolls.set(graph.zoomed, graph.viewport.scrolled);
    graph.show(tree, zoomed, this.scrolls.get(zoomed));
  }

  startSearch() {
    const { search, regex } = this.view;
    const key = search && `${regex} ${search}`;
    if (key === this.searchKey) return;
    this.searchKey = key;
    this.awaitedStep = null;
    this.found = search ? "searching…" : null;
    this.nameSearch.cancel();
    if (!search) return;
    this.nameSearch.run(search, regex, (found) => {
      const step = this.awaitedStep;
      this.found = found;
      this.render();
      if (step) this.visitMatch(step);
    });
  }

  showControls() {
    const { view, graph } = this;
    const { filter } = this.upright.subset;
    const pressed = { ...view, share: filter.byShare };
    for (const id of SWITCHES) byId(id, HTMLElement).setAttribute("aria-pressed", String(pressed[id]));
    byId("table", HTMLElement).setAttribute("aria-pressed", String(this.hasTable));
    byId("back", HTMLButtonElement).disabled = stepsTaken() === 0 && !this.isZoomed;
    byId("reset", HTMLButtonElement).disabled = !this.isZoomed;
    byId("empty", HTMLElement).hidden = graph.tree.root.total > 0;
    this.threadMenu.value = this.threadChoice.key;
    this.stateMenu.value = filter.state;
    if (this.searchBox.value !== view.search) this.searchBox.value = view.search;
    byId("matched", HTMLOutputElement).value = typeof this.found === "string" ? this.found : this.describeMatches();
  }

  describeMatches() {
    const { tour, graph } = this;
    if (!graph.matches) return "";
    const base = tour?.base ?? graph.zoomed;
    const isPart = base.parent ?? graph.tree.scope?.parent;
    const share = `${formatShare(graph.matches.costIn(base), base.total)} of ${isPart ? "the zoom" : "all"}`;
    return tour ? `${COUNT_FORMAT.format(tour.at + 1)} of ${COUNT_FORMAT.format(tour.hits.length)} · ${share}` : share;
  }
}

/** @param {boolean} dark */
function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
}

applyTheme(PREFERS_DARK.matches);
