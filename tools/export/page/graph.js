// Zooms and scrolls through a call tree. The canvas is as large as the window, and only what shows
// in it is drawn.

const MARGIN = 8;
const MIN_BOX_WIDTH = 0.5;
const ZOOM_MS = 220;
/** Callers that stay in sight after a zoom. */
const CONTEXT_ROWS = 3;

/**
 * @typedef {object} View
 * @property {number} start The left edge, in samples.
 * @property {number} end
 * @property {number} scrolled Pixels from the root's end of the graph.
 */

class FlameGraph {
  /**
   * @param {HTMLElement} scroller
   * @param {HTMLElement} extent The scroller's content.
   * @param {HTMLCanvasElement} canvas
   * @param {CallTree} tree
   */
  constructor(scroller, extent, canvas, tree) {
    this.scroller = scroller;
    this.extent = extent;
    this.canvas = canvas;
    this.painter = new Painter(canvas, tree.table);
    this.tree = tree;
    this.zoomed = tree.root;
    /** @type {CallNode | null} */
    this.selected = null;
    /** @type {boolean[] | null} By function, during a search. */
    this.matches = null;
    /** @type {View} */
    this.view = { start: 0, end: tree.root.total, scrolled: 0 };
    /** @type {{from: View, began: number} | null} */
    this.animation = null;
    this.width = 0;
    this.height = 0;
    this.drawPending = false;

    new ResizeObserver(() => this.resize()).observe(scroller);
    scroller.addEventListener("scroll", () => {
      this.view.scrolled = this.flipScroll(scroller.scrollTop);
      this.invalidate();
    });
  }

  /** @param {CallTree} tree */
  show(tree) {
    this.tree = tree;
    this.selected = null;
    this.zoom(tree.root);
    this.animation = null;
  }

  /** @param {CallNode} node */
  zoom(node) {
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.animation = still ? null : { from: this.currentView(), began: performance.now() };
    this.zoomed = node;
    this.view = { start: node.start, end: node.end, scrolled: Math.max(0, node.depth - CONTEXT_ROWS) * ROW_HEIGHT };
    this.layOut();
  }

  /** @param {CallNode | null} node */
  select(node) {
    this.selected = node;
    this.invalidate();
  }

  /** @param {CallNode} node */
  scrollTo(node) {
    const near = node.depth * ROW_HEIGHT;
    const far = near + ROW_HEIGHT + 2 * MARGIN;
    this.view.scrolled = Math.min(near, Math.max(this.view.scrolled, far - this.height));
    this.applyScroll();
  }

  recolor() {
    this.painter.readColors();
    this.invalidate();
  }

  /**
   * @param {number} x Relative to the canvas.
   * @param {number} y
   * @returns {CallNode | null}
   */
  nodeAt(x, y) {
    const { start, end, scrolled } = this.view;
    const depth = Math.floor(((this.tree.inverted ? y : this.height - y) + scrolled - MARGIN) / ROW_HEIGHT);
    const sample = start + (x / this.width) * (end - start);
    /** @type {CallNode | undefined} */
    let node = depth < 0 ? undefined : this.tree.root;
    while (node && node.depth < depth) {
      node = this.visibleChildren(node).find((child) => child.start <= sample && sample < child.end);
    }
    return node ?? null;
  }

  /**
   * @param {CallNode} node
   * @returns {{x: number, y: number}} The middle of its box, relative to the canvas.
   */
  centerOf(node) {
    const { start, end } = this.view;
    const middle = (Math.max(node.start, start) + Math.min(node.end, end)) / 2;
    return { x: ((middle - start) / (end - start)) * this.width, y: this.rowTop(node.depth, this.view) + ROW_HEIGHT / 2 };
  }

  /**
   * @param {CallNode} node
   * @returns {CallNode[]} Those that are wide enough to draw.
   */
  visibleChildren(node) {
    const { start, end } = this.view;
    const narrowest = (MIN_BOX_WIDTH * (end - start)) / this.width;
    return this.tree.children(node).filter((child) => child.total >= narrowest && child.end > start && child.start < end);
  }

  /** The boxes at this zoom, row by row and from the left. */
  visibleNodes() {
    const nodes = [this.tree.root];
    for (let i = 0; i < nodes.length; i++) nodes.push(...this.visibleChildren(nodes[i]));
    return nodes;
  }

  resize() {
    this.width = Math.max(1, this.extent.clientWidth);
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
    this.scroller.scrollTop = this.flipScroll(this.view.scrolled);
    this.view.scrolled = this.flipScroll(this.scroller.scrollTop);
    this.invalidate();
  }

  /**
   * Converts between scrollTop and View.scrolled, either way.
   * @param {number} pixels
   */
  flipScroll(pixels) {
    return this.tree.inverted ? pixels : this.scroller.scrollHeight - this.height - pixels;
  }

  /**
   * @param {number} depth
   * @param {View} view
   */
  rowTop(depth, view) {
    const fromRoot = MARGIN + depth * ROW_HEIGHT - view.scrolled;
    return this.tree.inverted ? fromRoot : this.height - fromRoot - ROW_HEIGHT;
  }

  /** @returns {View} Where a running zoom has got to. */
  currentView() {
    const elapsed = this.animation ? (performance.now() - this.animation.began) / ZOOM_MS : 1;
    if (!this.animation || elapsed >= 1) {
      this.animation = null;
      return this.view;
    }
    const { from } = this.animation;
    const left = (1 - elapsed) ** 3;
    /** @param {keyof View} key */
    const between = (key) => this.view[key] + (from[key] - this.view[key]) * left;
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
    const view = this.currentView();
    const firstDepth = Math.floor((view.scrolled - MARGIN) / ROW_HEIGHT);
    const lastDepth = firstDepth + Math.ceil(this.height / ROW_HEIGHT);
    const scale = this.width / (view.end - view.start);
    /** @type {(node: CallNode, count: number, fill: Fill) => Box} */
    const boxOf = (node, count, fill) => ({
      left: Math.max(0, (node.start - view.start) * scale),
      right: Math.min(this.width, (node.start + count - view.start) * scale),
      top: this.rowTop(node.depth, view),
      fill,
    });

    const pending = this.tree.root.total > 0 ? [this.tree.root] : [];
    for (let node = pending.pop(); node; node = pending.pop()) {
      if (node.depth >= firstDepth) {
        const fill = this.fillOf(node);
        const box = boxOf(node, node.total, node.depth < this.zoomed.depth ? fill.pale : fill);
        this.painter.addFunction(box, node.func, node === this.selected);
      }
      const children = node.depth < lastDepth ? this.tree.children(node) : [];
      for (let i = 0; i < children.length; ) {
        // Neighbours that are too narrow to draw share a strip: a gap would read as self time.
        const first = children[i++];
        const isWide = first.total * scale >= MIN_BOX_WIDTH;
        let count = first.total;
        while (!isWide && i < children.length && children[i].total * scale < MIN_BOX_WIDTH) count += children[i++].total;
        if (first.start >= view.end || first.start + count <= view.start) continue;
        if (isWide) pending.push(first);
        else if (count * scale >= MIN_BOX_WIDTH && first.depth >= firstDepth) {
          this.painter.addStrip(boxOf(first, count, this.matches ? this.painter.faded : this.fillOf(node).pale));
        }
      }
    }
    this.painter.paint(this.width, this.height);
    if (this.animation) this.invalidate();
  }

  /** @param {CallNode} node */
  fillOf(node) {
    const { painter, matches } = this;
    if (!node.parent) return painter.faded;
    if (matches) return matches[node.func] ? painter.match : painter.faded;
    return painter.categoryFill(this.tree.category(node), node.func);
  }
}
