// Zooms and scrolls through a call tree. The canvas is as large as the window, and only what shows
// in it is drawn.

const MARGIN = 8;
const MIN_BOX_WIDTH = 0.5;
const ZOOM_MS = 220;
/** Callers that stay in sight after a zoom. */
const CONTEXT_ROWS = 3;

/**
 * @typedef {object} Viewport
 * @property {number} start The left edge, as a cost.
 * @property {number} end
 * @property {number} scrolled Pixels from the root's end of the graph.
 */

class FlameGraph {
  /**
   * @param {HTMLElement} scroller
   * @param {HTMLElement} extent The scroller's content.
   * @param {HTMLCanvasElement} canvas
   * @param {CallTree} tree
   * @param {Palette} palette
   */
  constructor(scroller, extent, canvas, tree, palette) {
    this.scroller = scroller;
    this.extent = extent;
    this.canvas = canvas;
    this.painter = new Painter(canvas, tree.profile);
    this.palette = palette;
    this.tree = tree;
    this.zoomed = tree.root;
    /** @type {CallNode | null} */
    this.selected = null;
    /** @type {CallNode | null} */
    this.hovered = null;
    /** @type {Matches | null} */
    this.matches = null;
    /** @type {Viewport} */
    this.viewport = { start: 0, end: tree.root.total, scrolled: 0 };
    /** @type {{from: Viewport, began: number} | null} */
    this.animation = null;
    this.width = 0;
    this.height = 0;
    this.drawPending = false;

    new ResizeObserver(() => this.resize()).observe(scroller);
    scroller.addEventListener("scroll", () => {
      this.viewport.scrolled = this.flipScroll(scroller.scrollTop);
      this.invalidate();
    });
  }

  /**
   * @param {CallTree} tree
   * @param {CallNode} zoomed
   * @param {number} [scrolled] By default, far enough to show what stands on `zoomed`.
   */
  show(tree, zoomed, scrolled = Math.max(0, zoomed.depth - CONTEXT_ROWS) * ROW_HEIGHT) {
    const still = tree !== this.tree || matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.animation = still || this.width === 0 ? null : { from: this.currentViewport(), began: performance.now() };
    this.tree = tree;
    this.zoomed = zoomed;
    this.selected = this.hovered = null;
    this.viewport = { start: zoomed.start, end: zoomed.end, scrolled };
    this.layOut();
  }

  /** @param {CallNode} node */
  scrollTo(node) {
    const context = Math.min(CONTEXT_ROWS * ROW_HEIGHT, this.height / 3);
    const near = Math.max(0, node.depth * ROW_HEIGHT - context);
    const far = (node.depth + 1) * ROW_HEIGHT + context + 2 * MARGIN;
    this.viewport.scrolled = Math.min(near, Math.max(this.viewport.scrolled, far - this.height));
    this.applyScroll();
  }

  /**
   * @param {number} x Relative to the canvas.
   * @param {number} y
   * @returns {CallNode | null}
   */
  nodeAt(x, y) {
    const { start, end, scrolled } = this.viewport;
    const depth = Math.floor(((this.tree.inverted ? y : this.height - y) + scrolled - MARGIN) / ROW_HEIGHT);
    const cost = start + (x / this.width) * (end - start);
    /** @type {CallNode | undefined} */
    let node = depth < 0 ? undefined : this.tree.root;
    while (node && node.depth < depth) {
      node = this.visibleChildren(node).find((child) => child.start <= cost && cost < child.end);
    }
    return node ?? null;
  }

  /**
   * @param {CallNode} node
   * @returns {CallNode[]} Those that are wide enough to draw.
   */
  visibleChildren(node) {
    const { start, end } = this.viewport;
    const narrowest = (MIN_BOX_WIDTH * (end - start)) / this.width;
    // Scaled costs carry rounding errors, so a neighbour's edge may lie just inside the zoom.
    const slack = narrowest / 2;
    return this.tree.children(node).filter((child) => child.total >= narrowest && child.end > start + slack && child.start < end - slack);
  }

  /** The boxes at this zoom, row by row and from the left. */
  visibleNodes() {
    const nodes = [this.tree.root];
    for (let i = 0; i < nodes.length; i++) nodes.push(...this.visibleChildren(nodes[i]));
    return nodes;
  }

  resize() {
    if (this.extent.clientWidth === 0) return;
    this.width = this.extent.clientWidth;
    this.height = this.scroller.clientHeight;
    this.canvas.style.width = `${this.width}px`;
    this.canvas.style.height = `${this.height}px`;
    this.painter.ratio = devicePixelRatio;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.layOut();
    this.draw();
  }

  layOut() {
    if (this.width === 0) return;
    const rows = /** @type {CallNode} */ (this.visibleNodes().pop()).depth + 1;
    this.extent.style.height = `${Math.max(this.height, rows * ROW_HEIGHT + 2 * MARGIN)}px`;
    this.applyScroll();
  }

  applyScroll() {
    this.scroller.scrollTop = this.flipScroll(this.viewport.scrolled);
    this.viewport.scrolled = this.flipScroll(this.scroller.scrollTop);
    this.invalidate();
  }

  /**
   * Converts between scrollTop and Viewport.scrolled, either way.
   * @param {number} pixels
   */
  flipScroll(pixels) {
    return this.tree.inverted ? pixels : this.scroller.scrollHeight - this.height - pixels;
  }

  /**
   * @param {number} depth
   * @param {Viewport} view
   */
  rowTop(depth, view) {
    const fromRoot = MARGIN + depth * ROW_HEIGHT - view.scrolled;
    return this.tree.inverted ? fromRoot : this.height - fromRoot - ROW_HEIGHT;
  }

  /** @returns {Viewport} Where a running zoom has got to. */
  currentViewport() {
    const elapsed = this.animation ? (performance.now() - this.animation.began) / ZOOM_MS : 1;
    if (!this.animation || elapsed >= 1) {
      this.animation = null;
      return this.viewport;
    }
    const { from } = this.animation;
    const left = (1 - elapsed) ** 3;
    /** @param {keyof Viewport} key */
    const between = (key) => this.viewport[key] + (from[key] - this.viewport[key]) * left;
    return { start: between("start"), end: between("end"), scrolled: between("scrolled") };
  }

  invalidate() {
    if (this.drawPending) return;
    this.drawPending = true;
    requestAnimationFrame(() => {
      this.drawPending = false;
      this.draw();
    });
  }

  draw() {
    const view = this.currentViewport();
    const firstDepth = Math.floor((view.scrolled - MARGIN) / ROW_HEIGHT);
    const lastDepth = firstDepth + Math.ceil(this.height / ROW_HEIGHT);
    const scale = this.width / (view.end - view.start);
    /** @type {(node: CallNode, cost: number, fill: Fill) => Box} */
    const boxOf = (node, cost, fill) => ({
      left: Math.max(0, (node.start - view.start) * scale),
      right: Math.min(this.width, (node.start + cost - view.start) * scale),
      top: this.rowTop(node.depth, view),
      fill,
    });

    const { matches, painter, palette, tree } = this;
    const pending = tree.root.total > 0 ? [tree.root] : [];
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (node.depth >= firstDepth) {
        const fill = this.fillOf(node);
        const box = boxOf(node, node.total, node.depth < this.zoomed.depth ? fill.pale : fill);
        painter.addFunction(box, node.parent ? node.func : rootName(tree), node === this.selected || node === this.hovered);
      }
      const children = node.depth < lastDepth ? tree.children(node) : [];
      for (let i = 0; i < children.length; ) {
        // Neighbours that are too narrow to draw share a strip: a gap would read as self time.
        const from = i;
        const first = children[i++];
        const isWide = first.total * scale >= MIN_BOX_WIDTH;
        let cost = first.total;
        while (!isWide && i < children.length && children[i].total * scale < MIN_BOX_WIDTH) cost += children[i++].total;
        if (first.start >= view.end || first.start + cost <= view.start) continue;
        if (isWide) pending.push(first);
        if (isWide || first.depth < firstDepth) continue;
        const matched = matches ? children.slice(from, i).reduce((sum, child) => sum + matches.costIn(child), 0) : 0;
        if (cost * scale >= MIN_BOX_WIDTH) {
          const plain = matches ? palette.faded : this.fillOf(node).pale;
          painter.addStrip(boxOf(first, cost, matched > 0 ? palette.match.pale : plain));
        }
        if (matched > 0) {
          const mark = boxOf(first, matched, palette.match);
          mark.left = painter.snap(mark.left);
          painter.addStrip({ ...mark, right: Math.max(mark.right, mark.left + 1) });
        }
      }
    }
    painter.paint(this.width, this.height, palette);
    if (this.animation) this.invalidate();
  }

  /** @param {CallNode} node */
  fillOf(node) {
    const { palette, matches } = this;
    if (!matches) return palette.fillOf(this.tree, node);
    return matches.functions[node.func] ? palette.match : palette.faded;
  }
}
