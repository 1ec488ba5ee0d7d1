// Puts boxes and their labels on the canvas. Changing colour costs more than filling a box, so the
// boxes of a frame are collected and then filled colour by colour.

const ROW_HEIGHT = 18;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const LABEL_PADDING = 4;
const MIN_LABEL_WIDTH = 26;
const FONT = "11.5px system-ui, sans-serif";
/** Steps in lightness that tell neighbours of one category apart. */
const SHADES = [0, -3.5, 3, -1.5, 4.5, -5, 1.5];

/** @typedef {{left: number, right: number, top: number, fill: Fill}} Box */

/** A colour, and the boxes that wait for it. */
class Fill {
  /**
   * @param {string} color
   * @param {string} labelColor
   * @param {Fill} [pale]
   */
  constructor(color, labelColor, pale) {
    this.color = color;
    this.labelColor = labelColor;
    /** @type {Fill} */
    this.pale = pale ?? this;
    /** @type {Box[]} */
    this.boxes = [];
  }
}

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {StackTable} table
   */
  constructor(canvas, table) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.table = table;
    this.ratio = devicePixelRatio;
    /** @type {Set<Fill>} */
    this.usedFills = new Set();
    /** @type {{box: Box, func: number}[]} */
    this.labelled = [];
    /** @type {Box | null} */
    this.outlined = null;
    /** @type {Map<number, {text: string, width: number}[]>} */
    this.labels = new Map();
    this.faded = this.match = new Fill("", "");
    /** @type {Fill[][]} By category and shade. */
    this.categories = [];
    this.readColors();
  }

  readColors() {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const read = (name) => style.getPropertyValue(`--${name}`).trim();
    const label = read("label");
    this.faded = new Fill(read("faded"), read("faded-label"));
    this.match = new Fill(read("match"), label);
    this.categories = this.table.profile.categories.map(({ key }) => {
      const [hue, saturation, lightness] = read(key).split(" ").map(Number);
      const pale = new Fill(`hsl(${hue} ${saturation}% ${lightness}% / 45%)`, label);
      return SHADES.map((step) => new Fill(`hsl(${hue} ${saturation}% ${lightness + step}%)`, label, pale));
    });
  }

  /**
   * @param {number} category
   * @param {number} func
   */
  categoryFill(category, func) {
    return this.categories[category][func % SHADES.length];
  }

  /** @param {Box} box */
  addStrip(box) {
    if (box.fill.boxes.push(box) === 1) this.usedFills.add(box.fill);
  }

  /**
   * @param {Box} box
   * @param {number} func
   * @param {boolean} selected
   */
  addFunction(box, func, selected) {
    if (box.right - box.left > 3) {
      box.left = this.snap(box.left);
      box.right = this.snap(box.right) - 1;
    }
    this.addStrip(box);
    if (box.right - box.left >= MIN_LABEL_WIDTH) this.labelled.push({ box, func });
    if (selected) this.outlined = box;
  }

  /**
   * Replaces the picture with what was added since the last one.
   * @param {number} width
   * @param {number} height
   */
  paint(width, height) {
    const { context, outlined } = this;
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, width, height);
    for (const fill of this.usedFills) {
      context.fillStyle = fill.color;
      for (const { left, right, top } of fill.boxes) context.fillRect(left, this.snap(top), right - left, BOX_HEIGHT);
      fill.boxes.length = 0;
    }
    context.font = FONT;
    context.textBaseline = "middle";
    for (const { box, func } of this.labelled) {
      context.fillStyle = box.fill.labelColor;
      const text = this.label(func, box.right - box.left - 2 * LABEL_PADDING);
      context.fillText(text, box.left + LABEL_PADDING, this.snap(box.top) + ROW_HEIGHT / 2);
    }
    if (outlined) {
      context.strokeStyle = this.match.labelColor;
      context.lineWidth = 1.5;
      const inner = Math.max(0, outlined.right - outlined.left - 1.5);
      context.strokeRect(outlined.left + 0.75, this.snap(outlined.top) + 0.75, inner, BOX_HEIGHT - 1.5);
    }
    this.usedFills.clear();
    this.labelled = [];
    this.outlined = null;
  }

  /**
   * The most telling form of a function's name that fits: with its class, or without, or cut.
   * @param {number} func
   * @param {number} room
   */
  label(func, room) {
    let forms = this.labels.get(func);
    if (!forms) {
      const short = func === NONE ? "all" : shortName(this.table.names[func]);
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

  /** @param {number} position To the nearest pixel of the screen. */
  snap(position) {
    return Math.round(position * this.ratio) / this.ratio;
  }
}
