// Draws a call tree. The canvas is as large as the window, and only what shows in it is drawn.

const ROW_HEIGHT = 18;
const MARGIN = 8;
const LABEL_PADDING = 4;
const MIN_BOX_WIDTH = 0.4;
const MIN_LABEL_WIDTH = 26;
const FONT = "11.5px system-ui, sans-serif";
const ZOOM_MS = 220;
/** Callers that stay in sight after a zoom. */
const CONTEXT_ROWS = 3;
/** Steps in lightness that tell neighbours of one category apart. */
const SHADES = [0, -3.5, 3, -1.5, 4.5, -5, 1.5];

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
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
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
    /** @type {Map<number, {text: string, width: number}[]>} */
    this.labels = new Map();
    this.colors = this.readColors();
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
    this.colors = this.readColors();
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
   * @param {View} view
   */
  visibleChildren(node, view = this.view) {
    const narrowest = (MIN_BOX_WIDTH * (view.end - view.start)) / this.width;
    return this.tree.children(node).filter((c) => c.total >= narrowest && c.end > view.start && c.start < view.end);
  }

  /**
   * The boxes that are wide enough to draw, row by row and from the left.
   * @param {View} view
   * @param {number} lastDepth
   */
  visibleNodes(view = this.view, lastDepth = Infinity) {
    const nodes = [this.tree.root];
    for (let i = 0; i < nodes.length && nodes[i].depth < lastDepth; i++) {
      for (const child of this.visibleChildren(nodes[i], view)) nodes.push(child);
    }
    return nodes;
  }

  resize() {
    this.width = Math.max(1, this.extent.clientWidth);
    this.height = this.scroller.clientHeight;
    this.canvas.style.width = `${this.width}px`;
    this.canvas.style.height = `${this.height}px`;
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
    const { context } = this;
    const view = this.currentView();
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = FONT;
    context.textBaseline = "middle";
    if (this.tree.root.total === 0) return;
    const firstDepth = Math.floor((view.scrolled - MARGIN) / ROW_HEIGHT);
    const lastDepth = firstDepth + Math.ceil(this.height / ROW_HEIGHT);
    for (const node of this.visibleNodes(view, lastDepth)) {
      if (node.depth >= firstDepth) this.drawBox(node, view);
      if (node.depth >= firstDepth - 1 && node.depth < lastDepth) this.drawNarrowChildren(node, view);
    }
    if (this.animation) this.invalidate();
  }

  /**
   * Fills the place of children that are too narrow to draw: a gap would read as self time.
   * @param {CallNode} node
   * @param {View} view
   */
  drawNarrowChildren(node, view) {
    const scale = this.width / (view.end - view.start);
    const y = snapToPixel(this.rowTop(node.depth + 1, view));
    const { context, colors } = this;
    const children = this.tree.children(node);
    for (let i = 0; i < children.length; i++) {
      const first = children[i];
      let count = 0;
      while (i < children.length && children[i].total * scale < MIN_BOX_WIDTH) count += children[i++].total;
      if (count * scale < MIN_BOX_WIDTH) continue;
      context.fillStyle = this.matches || !node.parent ? colors.faded : colors.categories[this.tree.category(first)][0];
      context.globalAlpha = node.parent ? 0.45 : 1;
      context.fillRect((first.start - view.start) * scale, y, count * scale, ROW_HEIGHT - 1);
    }
    context.globalAlpha = 1;
  }

  /**
   * @param {CallNode} node
   * @param {View} view
   */
  drawBox(node, view) {
    const { context, colors } = this;
    const scale = this.width / (view.end - view.start);
    const left = Math.max(0, (node.start - view.start) * scale);
    const span = Math.min(this.width, (node.end - view.start) * scale) - left;
    const x = span > 3 ? snapToPixel(left) : left;
    const width = span > 3 ? snapToPixel(left + span) - x - 1 : span;
    const y = snapToPixel(this.rowTop(node.depth, view));
    const height = ROW_HEIGHT - 1;

    const faded = !node.parent || (this.matches !== null && !this.matches[node.func]);
    if (faded) context.fillStyle = colors.faded;
    else if (this.matches) context.fillStyle = colors.match;
    else context.fillStyle = colors.categories[this.tree.category(node)][node.func % SHADES.length];
    context.globalAlpha = node.depth < this.zoomed.depth ? 0.5 : 1;
    if (width > 8) {
      context.beginPath();
      context.roundRect(x, y, width, height, 2);
      context.fill();
    } else {
      context.fillRect(x, y, width, height);
    }
    context.globalAlpha = 1;

    if (width >= MIN_LABEL_WIDTH) {
      context.fillStyle = faded ? colors.fadedLabel : colors.label;
      context.fillText(this.label(node.func, width - 2 * LABEL_PADDING), x + LABEL_PADDING, y + height / 2 + 0.5);
    }
    if (node === this.selected) {
      context.strokeStyle = colors.label;
      context.lineWidth = 1.5;
      context.strokeRect(x + 0.75, y + 0.75, Math.max(0, width - 1.5), height - 1.5);
    }
  }

  /**
   * The most telling form of a function's name that fits: with its class, or without, or cut.
   * @param {number} func
   * @param {number} room
   */
  label(func, room) {
    let forms = this.labels.get(func);
    if (!forms) {
      const short = func === NONE ? "all" : shortName(this.tree.table.names[func]);
      const member = short.replace(/^[\w$]+(\.|::)(?=[A-Za-z_~][\w$]*$)/, "");
      forms = [short, member].map((text) => ({ text, width: this.context.measureText(text).width }));
      this.labels.set(func, forms);
    }
    const fitting = forms.find((form) => form.width <= room);
    if (fitting) return fitting.text;
    const { text, width } = forms[1];
    for (let length = Math.floor((text.length * room) / width) - 1; length > 1; length--) {
      const cut = `${text.slice(0, length)}…`;
      if (this.context.measureText(cut).width <= room) return cut;
    }
    return "";
  }

  readColors() {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const read = (name) => style.getPropertyValue(`--${name}`).trim();
    return {
      label: read("label"),
      faded: read("faded"),
      fadedLabel: read("faded-label"),
      match: read("match"),
      categories: this.tree.table.profile.categories.map(({ key }) => {
        const [hue, saturation, lightness] = read(key).split(" ").map(Number);
        return SHADES.map((step) => `hsl(${hue} ${saturation}% ${lightness + step}%)`);
      }),
    };
  }
}

/** @param {number} position */
function snapToPixel(position) {
  return Math.round(position * devicePixelRatio) / devicePixelRatio;
}
