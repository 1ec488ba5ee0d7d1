// Reads what html.cpp writes: unsigned LEB128 numbers, a line break, and a Description in JSON.
// Each recording's numbers are, in this order:
//   frames   function (as a step from the frame before), line or 0, kind, tier
//   stacks   a walk of the call tree: twice the frame, plus 1 if a number of returns follows
//   samples  all their stacks; twice their threads, plus 1 if waiting; the milliseconds since the
//            sample before; and their periods, if the recording is weighted

/**
 * @typedef {object} Description
 * @property {{key: string, label: string}[]} kinds Of code, each with its colour.
 * @property {{name: string[], short: string[], file: string[], module: string[]}} functions
 * @property {Recording[]} recordings One, or the two of a comparison: before and after.
 */

/**
 * @typedef {object} Recording
 * @property {string} title
 * @property {string} event
 * @property {"events" | "cpu" | "wall"} unit Of the periods. The last two are nanoseconds.
 * @property {number} period The mean.
 * @property {boolean} weighted Whether periods differ.
 * @property {number} milliseconds
 * @property {number} frameCount
 * @property {number} stackCount
 * @property {number} sampleCount
 * @property {string[]} tiers
 * @property {string[]} warnings
 * @property {Thread[]} threads
 */

/** @typedef {{name: string, tid: number, process: string, pid: number}} Thread */
/** @typedef {{func: number, line: number, kind: number, tier: string}} Frame */
/** @typedef {"sample" | "event" | "time"} CostUnit */
/** @typedef {{shownAs: Int32Array, caller: Int32Array}} ShownStacks A stack that is left out is shown as another. */

const NONE = -1;
/** An unknown frame may be the program's own. Without it, its time would go to a method that did not spend it. */
const OWN_KINDS = ["compiled", "baseline", "inlined", "interpreter", "unknown"];
/** These roots end each recording's stacks. They take the samples that have no frame of the program's own. */
const STAND_INS = [
  { name: "[no managed code]", key: "native" },
  { name: "[garbage collector]", key: "gc" },
  { name: "[JIT compiler]", key: "compiler" },
];

/**
 * A stack is a frame on top of its caller, which is an earlier stack. All that stands on a stack
 * directly follows it, up to its `end`. The recordings of a comparison lie one after the other.
 */
class Profile {
  /**
   * @param {Description} description
   * @param {() => number} next Gives the numbers one by one.
   */
  constructor({ kinds, functions, recordings }, next) {
    this.kinds = kinds;
    this.recordings = recordings;
    this.isComparison = recordings.length > 1;
    this.names = [...functions.name, ...STAND_INS.map(({ name }) => name)];
    this.shortNames = this.names.map((name, func) => functions.short[func] || name);
    this.files = functions.file;
    this.modules = functions.module;
    /** @type {Frame[]} */
    this.frames = [];
    /** @type {Thread[]} */
    this.threads = [];

    this.length = recordings.reduce((sum, { stackCount }) => sum + stackCount + STAND_INS.length, 0);
    this.frame = new Int32Array(this.length);
    this.func = new Int32Array(this.length);
    this.kind = new Uint8Array(this.length);
    this.caller = new Int32Array(this.length);
    this.end = new Int32Array(this.length);
    /** The stacks below this one are those from before a change. */
    this.firstAfter = this.isComparison ? recordings[0].stackCount + STAND_INS.length : 0;
    /** @type {ShownStacks[]} Of all code, and of own code, once asked for. */
    this.shown = [];

    const count = recordings.reduce((sum, { sampleCount }) => sum + sampleCount, 0);
    this.samples = {
      length: 0,
      stack: new Int32Array(count),
      thread: new Int32Array(count),
      waiting: new Uint8Array(count),
      time: new Float64Array(count),
      cost: new Float64Array(count),
    };
    /** What a sample's cost counts, in each recording. */
    this.units = recordings.map((recording) => this.costUnit(recording));
    recordings.forEach((recording, side) => {
      const firstStack = side === 0 ? 0 : this.firstAfter;
      this.readStacks(recording, firstStack, next);
      this.readSamples(recording, firstStack, this.units[side], next);
    });
  }

  /**
   * @param {Recording} recording
   * @returns {CostUnit}
   */
  costUnit({ unit, period, weighted }) {
    if (!weighted && (!this.isComparison || period <= 1)) return "sample";
    return unit === "events" ? "event" : "time";
  }

  /** Whether the two recordings' costs measure the same thing. */
  get hasCommonUnit() {
    const measures = this.recordings.map(({ unit, event }, side) => this.units[side] + (unit === "events" ? event : unit));
    return new Set(measures).size === 1;
  }

  /**
   * @param {Recording} recording
   * @param {number} first
   * @param {() => number} next
   */
  readStacks({ frameCount, stackCount, tiers }, first, next) {
    const { frames, caller, end } = this;
    const firstFrame = frames.length;
    for (let i = 0, func = 0; i < frameCount; i++) {
      func += next();
      frames.push({ func, line: next(), kind: next(), tier: tiers[next()] });
    }
    STAND_INS.forEach((standIn, i) => {
      const kind = this.kinds.findIndex(({ key }) => key === standIn.key);
      frames.push({ func: this.files.length + i, line: 0, kind, tier: "" });
    });

    const firstStandIn = first + stackCount;
    const last = firstStandIn + STAND_INS.length - 1;
    for (let stack = first, top = NONE; stack <= last; top = stack++) {
      const code = stack < firstStandIn ? next() : 2 * (frameCount + stack - firstStandIn);
      let returns = stack < firstStandIn ? code & 1 && next() : Infinity;
      for (; returns > 0 && top !== NONE; returns--, top = caller[top]) end[top] = stack;
      caller[stack] = top;
      const frame = (this.frame[stack] = firstFrame + (code >>> 1));
      this.func[stack] = frames[frame].func;
      this.kind[stack] = frames[frame].kind;
    }
    end[last] = last + 1;
  }

  /**
   * @param {Recording} recording
   * @param {number} firstStack
   * @param {CostUnit} unit
   * @param {() => number} next
   */
  readSamples({ sampleCount, threads, weighted, period }, firstStack, unit, next) {
    const { stack, thread, waiting, time, cost, length: first } = this.samples;
    const end = (this.samples.length += sampleCount);
    for (let i = first; i < end; i++) stack[i] = firstStack + next();
    for (let i = first; i < end; i++) {
      const code = next();
      thread[i] = this.threads.length + (code >>> 1);
      waiting[i] = code & 1;
    }
    for (let i = first, now = 0; i < end; i++) time[i] = now += next();
    const evenCost = unit === "sample" ? 1 : period;
    for (let i = first; i < end; i++) cost[i] = weighted ? next() : evenCost;
    this.threads = this.threads.concat(threads);
  }

  /**
   * Frames of the interpreter itself, which have no tier, do not say which methods they run. A run
   * of them is shown as its first.
   * @param {boolean} ownCode Also shows native, stub and kernel frames as their nearest managed caller.
   */
  shownStacks(ownCode) {
    if (this.shown[+ownCode]) return this.shown[+ownCode];
    const isKept = this.kinds.map(({ key }) => !ownCode || OWN_KINDS.includes(key));
    const standInOf = this.kinds.map((kind) => Math.max(0, STAND_INS.findIndex(({ key }) => key === kind.key)));
    const isNameless = Uint8Array.from(this.frames, ({ kind, tier }) => Number(!tier && this.kinds[kind].key === "interpreter"));
    const shownAs = new Int32Array(this.length);
    const caller = new Int32Array(this.length);
    for (let stack = 0; stack < this.length; stack++) {
      const firstStandIn = (stack < this.firstAfter ? this.firstAfter : this.length) - STAND_INS.length;
      const below = this.caller[stack] === NONE ? firstStandIn + standInOf[this.kind[stack]] : shownAs[this.caller[stack]];
      const repeats = isNameless[this.frame[stack]] && this.frame[stack] === this.frame[below];
      shownAs[stack] = isKept[this.kind[stack]] && !repeats ? stack : below;
      caller[stack] = below >= firstStandIn ? NONE : below;
    }
    return (this.shown[+ownCode] = { shownAs, caller });
  }

  /**
   * The last part of a short name, for a box with no room for the rest: "hash" of "HashMap.hash".
   * @param {number} func
   */
  memberName(func) {
    return this.shortNames[func].replace(/^[\w$]+(\.|::)(?=[A-Za-z_~][\w$]*$)/, "");
  }
}

/** Reads the page's gzipped data in base64. Throws if the file is damaged. */
async function readProfile() {
  const text = atob(byId("profile", HTMLScriptElement).text);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const json = bytes.subarray(bytes.lastIndexOf("\n".charCodeAt(0), -2));
  let at = 0;
  return new Profile(JSON.parse(new TextDecoder().decode(json)), () => {
    let number = 0;
    let scale = 1;
    for (; bytes[at] >= 128; scale *= 128) number += (bytes[at++] - 128) * scale;
    return number + bytes[at++] * scale;
  });
}
