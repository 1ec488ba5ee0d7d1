// What colour a box has. The colours themselves are in page.css.

/** Steps in lightness that tell neighbours of one kind apart. */
const SHADES = [0, -3.5, 3, -1.5, 4.5, -5, 1.5];
/** In a comparison, each stronger colour begins at this ratio of the larger cost to the smaller. */
const CHANGE_RATIOS = [1, 1.15, 1.5, 3];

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

class Palette {
  /** @param {Profile} profile */
  constructor(profile) {
    const style = getComputedStyle(document.documentElement);
    /** @param {string} name */
    const read = (name) => style.getPropertyValue(`--${name}`).trim();
    /** @type {(color: string, label?: string) => Fill} */
    const solid = (color, label = "label") => new Fill(color, read(label), new Fill(`${color}73`, read("label")));
    this.outline = read("label");
    this.muted = read("muted");
    this.faded = new Fill(read("faded"), read("faded-label"));
    this.match = solid(read("match"));
    this.same = solid(read("same"));
    this.more = [...read("more").split(" ").map((color) => solid(color)), solid(read("new"), "strong-label")];
    this.less = [...read("less").split(" ").map((color) => solid(color)), solid(read("vanished"), "strong-label")];
    /** By kind and shade. */
    this.kinds = profile.kinds.map(({ key }) => {
      const [hue, saturation, lightness] = read(key).split(" ").map(Number);
      const pale = new Fill(`hsl(${hue} ${saturation}% ${lightness}% / 45%)`, this.outline);
      return SHADES.map((step) => new Fill(`hsl(${hue} ${saturation}% ${lightness + step}%)`, this.outline, pale));
    });
  }

  /** @param {number} kind */
  colorOf(kind) {
    return this.kinds[kind][0].color;
  }

  /**
   * @param {CallTree} tree
   * @param {CallNode} node
   */
  fillOf(tree, node) {
    if (tree.profile.isComparison) return this.changeFill(tree.subset, node);
    return node.parent ? this.kinds[tree.kind(node)][node.func % SHADES.length] : this.faded;
  }

  /**
   * @param {Subset} subset
   * @param {Cost} cost
   */
  changeFill(subset, cost) {
    if (subset.isNoise(cost)) return this.same;
    const { before } = cost;
    const after = cost.total - before;
    const fills = after > before ? this.more : this.less;
    if (before === 0 || after === 0) return fills[CHANGE_RATIOS.length];
    const ratio = Math.max(after / before, before / after);
    return fills[CHANGE_RATIOS.filter((least) => ratio >= least).length - 1];
  }
}
