// The strip of activity over time, in which dragging selects a range.

const BAR_WIDTH = 3;
/** With fewer samples than this in a bar, the strip would show chance and not activity. */
const SAMPLES_PER_BAR = 8;
/** A shorter drag is a click. */
const MIN_DRAG = 4;
/** Of the whole time, for one press of an arrow key. */
const KEY_STEP = 0.05;

class ActivityStrip {
  /**
   * @param {Profile} profile
   * @param {(range: number[]) => void} request
   */
  constructor(profile, request) {
    const { time, length } = profile.samples;
    this.request = request;
    this.track = byId("track", HTMLElement);
    this.canvas = byId("bars", HTMLCanvasElement);
    this.duration = profile.recordings[0].milliseconds;
    /** Folded stacks have no times, and two recordings have no common ones. */
    this.isShown = !profile.isComparison && length > 0 && time[0] < time[length - 1];
    /** @type {{subset: Subset, palette: Palette, marked: Uint8Array | null} | null} */
    this.shown = null;
    /** @type {number | null} Where a drag began, in the window. */
    this.dragStart = null;
    byId("activity", HTMLElement).hidden = !this.isShown;
    byId("end-time", HTMLElement).textContent = this.formatTime(this.duration);

    new ResizeObserver(() => this.draw()).observe(this.track);
    this.track.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.dragStart = event.clientX;
      this.track.setPointerCapture(event.pointerId);
    });
    this.track.addEventListener("pointermove", (event) => {
      if (this.dragStart !== null) this.showRange(this.dragged(this.dragStart, event.clientX));
    });
    this.track.addEventListener("pointerup", (event) => {
      if (this.dragStart !== null) request(this.dragged(this.dragStart, event.clientX));
    });
    this.track.addEventListener("lostpointercapture", () => {
      this.dragStart = null;
      this.showRange(this.range);
    });
    byId("whole-time", HTMLElement).addEventListener("click", () => request([]));
  }

  /** @returns {number[]} */
  get range() {
    return this.shown?.subset.filter.range ?? [];
  }

  /**
   * @param {number} start In the window.
   * @param {number} end
   */
  dragged(start, end) {
    if (Math.abs(end - start) < MIN_DRAG) return [];
    const { left, width } = this.track.getBoundingClientRect();
    return [Math.min(start, end), Math.max(start, end)].map((x) => this.clamp(((x - left) / width) * this.duration));
  }

  /** @param {number} time */
  clamp(time) {
    return Math.round(Math.min(this.duration, Math.max(0, time)));
  }

  /**
   * Moves one end of the range, for the keyboard.
   * @param {0 | 1} end
   * @param {1 | -1} direction
   */
  nudge(end, direction) {
    const range = this.range.length > 0 ? [...this.range] : [0, this.duration];
    range[end] = this.clamp(range[end] + direction * KEY_STEP * this.duration);
    if (range[0] < range[1]) this.request(range);
  }

  /** @param {number} milliseconds */
  formatTime(milliseconds) {
    return `${(milliseconds / 1000).toFixed(this.duration < 100_000 ? 2 : 0)} s`;
  }

  /**
   * @param {Subset} subset
   * @param {Palette} palette
   * @param {Uint8Array | null} marked The functions whose samples stand out.
   */
  show(subset, palette, marked) {
    const before = this.shown;
    this.shown = { subset, palette, marked };
    if (before?.subset !== subset || before.palette !== palette || before.marked !== marked) this.draw();
    this.showRange(this.range);
  }

  /** @param {number[]} range */
  showRange([from, to]) {
    const isWhole = from === undefined;
    this.track.style.setProperty("--from", `${isWhole ? 0 : (100 * from) / this.duration}%`);
    this.track.style.setProperty("--to", `${isWhole ? 100 : (100 * to) / this.duration}%`);
    this.track.classList.toggle("ranged", !isWhole);
    byId("range", HTMLElement).textContent = isWhole ? "Drag to select a time" : `${this.formatTime(from)} to ${this.formatTime(to)}`;
    byId("whole-time", HTMLElement).hidden = isWhole;
  }

  /**
   * @param {Subset} subset
   * @param {Palette} palette
   * @param {Uint8Array | null} marked
   * @returns {{colors: string[], layerOf: Uint8Array}} The layers of a bar from below, and each stack's.
   */
  layers({ profile, caller }, palette, marked) {
    if (!marked) return { colors: profile.kinds.map((_, kind) => palette.colorOf(kind)), layerOf: profile.kind };
    const layerOf = new Uint8Array(profile.length);
    for (let stack = 0; stack < profile.length; stack++) {
      if (!marked[profile.func[stack]]) layerOf[stack] = caller[stack] === NONE ? 1 : layerOf[caller[stack]];
    }
    return { colors: [palette.match.color, palette.same.color], layerOf };
  }

  draw() {
    if (!this.shown || !this.isShown) return;
    const { subset, palette, marked } = this.shown;
    const { samples } = subset.profile;
    const { colors, layerOf } = this.layers(subset, palette, marked);
    const count = Math.ceil(Math.min(this.track.clientWidth / BAR_WIDTH, samples.length / SAMPLES_PER_BAR, this.duration));
    if (count === 0) return;
    // Whole milliseconds, or some bars would hold one more of them than their neighbours.
    const span = Math.ceil(this.duration / count);
    const bars = Array.from({ length: count }, () => colors.map(() => 0));
    for (let sample = 0; sample < samples.length; sample++) {
      if (subset.admits(sample)) bars[Math.floor(samples.time[sample] / span)][layerOf[subset.stackOf(sample)]] += samples.cost[sample];
    }

    const width = (this.canvas.width = Math.round(this.track.clientWidth * devicePixelRatio));
    const height = (this.canvas.height = Math.round(this.track.clientHeight * devicePixelRatio));
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const tallest = Math.max(1, ...bars.map((bar) => bar.reduce((a, b) => a + b)));
    const edge = (/** @type {number} */ index) => Math.round((index * span * width) / this.duration);
    bars.forEach((bar, index) => {
      let top = height;
      bar.forEach((cost, layer) => {
        const size = (cost / tallest) * height;
        context.fillStyle = colors[layer];
        context.fillRect(edge(index), (top -= size), edge(index + 1) - edge(index), size);
      });
    });
  }
}
