// Puts boxes and their labels on the canvas. Changing colour costs more than filling a box, so the
// boxes of a frame are collected and then filled colour by colour.

const ROW_HEIGHT = 18;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const LABEL_PADDING = 4;
const MIN_LABEL_WIDTH = 26;
const FONT = "11.5px system-ui, sans-serif";

/** @typedef {{left: number, right: number, top: number, fill: Fill}} Box */

class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Profile} profile
   */
  constructor(canvas, profile) {
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.profile = profile;
    this.ratio = devicePixelRatio;
    /** @type {Set<Fill>} */
    this.usedFills = new Set();
    /** @type {{box: Box, name: number | string}[]} */
    this.labelled = [];
    /** @type {Box[]} */
    this.outlined = [];
    /** @type {Map<number | string, {text: string, width: number}[]>} */
    this.labels = new Map();
  }

  /** @param {Box} box */
  addStrip(box) {
    if (box.fill.boxes.push(box) === 1) this.usedFills.add(box.fill);
  }

  /**
   * @param {Box} box
   * @param {number | string} name A function, or the text for the root.
   * @param {boolean} outlined
   */
  addFunction(box, name, outlined) {
    if (box.right - box.left > 3) {
      box.left = this.snap(box.left);
      box.right = this.snap(box.right) - 1;
    }
    this.addStrip(box);
    if (box.right - box.left >= MIN_LABEL_WIDTH) this.labelled.push({ box, name });
    if (outlined) this.outlined.push(box);
  }

  /**
   * Replaces the picture with what was added since the last one.
   * @param {number} width
   * @param {number} height
   * @param {Palette} palette
   */
  paint(width, height, palette) {
    const { context } = this;
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, width, height);
    // Matches come last, since the narrowest are widened over their neighbours.
    this.usedFills.delete(palette.match);
    for (const fill of [...this.usedFills, palette.match]) {
      context.fillStyle = fill.color;
      for (const { left, right, top } of fill.boxes) context.fillRect(left, this.snap(top), right - left, BOX_HEIGHT);
      fill.boxes.length = 0;
    }
    context.font = FONT;
    context.textBaseline = "middle";
    for (const { box, name } of this.labelled) {
      context.fillStyle = box.fill.labelColor;
      const text = this.label(name, box.right - box.left - 2 * LABEL_PADDING);
      context.fillText(text, box.left + LABEL_PADDING, this.snap(box.top) + ROW_HEIGHT / 2);
    }
    context.strokeStyle = palette.outline;
    context.lineWidth = 1.5;
    for (const { left, right, top } of this.outlined) {
      context.strokeRect(left + 0.75, this.snap(top) + 0.75, Math.max(0, right - left - 1.5), BOX_HEIGHT - 1.5);
    }
    this.usedFills.clear();
    this.labelled = [];
    this.outlined = [];
  }

  /**
   * The most telling form of a function's name that fits: with its class, or without, or cut.
   * @param {number | string} name
   * @param {number} room
   */
  label(name, room) {
    let forms = this.labels.get(name);
    if (!forms) {
      const texts = typeof name === "string" ? [name, name] : [this.profile.shortNames[name], this.profile.memberName(name)];
      forms = texts.map((text) => ({ text, width: this.context.measureText(text).width }));
      this.labels.set(name, forms);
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
