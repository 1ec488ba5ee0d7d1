// The samples that the page's filters let through, summed by stack and by function.

/** A change of fewer standard deviations than this may be chance. */
const NOISE_DEVIATIONS = 3;

/**
 * @typedef {object} Filter
 * @property {Uint8Array} threads 1 for each chosen thread.
 * @property {[from: number, to: number] | null} range In milliseconds.
 * @property {string} state "running", "waiting", or empty for both.
 * @property {boolean} ownCode
 * @property {boolean} byShare Scales the recording before a change to the size of the one after.
 */

/**
 * A cost, and the part of it that is from before a change.
 * @typedef {{total: number, before: number}} Cost
 */

/** @typedef {{total: Float64Array, before: Float64Array}} Costs By function. */

class Subset {
  /**
   * @param {Profile} profile
   * @param {Filter} filter
   */
  constructor(profile, filter) {
    const { samples, length, firstAfter } = profile;
    const { caller, shownAs } = profile.shownStacks(filter.ownCode);
    /** @type {Profile} */
    this.profile = profile;
    /** @type {Filter} */
    this.filter = filter;
    this.caller = caller;
    /** @type {Int32Array} */
    this.shownAs = shownAs;
    const self = (this.self = new Float64Array(length));
    /** For each recording. */
    this.sides = profile.recordings.map(() => ({ samples: 0, cost: 0 }));

    const [from, to] = filter.range ?? [0, Infinity];
    const sampledThreads = new Uint8Array(profile.threads.length);
    for (let sample = 0; sample < samples.length; sample++) {
      if (samples.time[sample] < from || samples.time[sample] >= to || !this.admits(sample)) continue;
      const stack = this.stackOf(sample);
      const side = this.sides[stack < firstAfter ? 0 : this.sides.length - 1];
      self[stack] += samples.cost[sample];
      side.cost += samples.cost[sample];
      side.samples++;
      sampledThreads[samples.thread[sample]] = 1;
    }
    this.threadCount = sampledThreads.reduce((a, b) => a + b, 0);

    const [before, after] = this.sides;
    /** What the costs from before a change were multiplied by. */
    this.scale = filter.byShare && before.cost && after?.cost ? after.cost / before.cost : 1;
    for (let stack = 0; stack < firstAfter; stack++) self[stack] *= this.scale;
    const total = (this.total = self.slice());
    for (let stack = length - 1; stack >= 0; stack--) {
      if (this.caller[stack] !== NONE) total[this.caller[stack]] += total[stack];
    }
    /** @type {Cost} */
    this.all = after
      ? { total: before.cost * this.scale + after.cost, before: before.cost * this.scale }
      : { total: before.cost, before: 0 };
  }

  /** @param {number} sample Whatever its time. */
  admits(sample) {
    const { thread, waiting } = this.profile.samples;
    const { threads, state } = this.filter;
    return threads[thread[sample]] === 1 && (!state || (state === "waiting") === (waiting[sample] === 1));
  }

  /** @param {number} sample */
  stackOf(sample) {
    return this.shownAs[this.profile.samples.stack[sample]];
  }

  /** @param {number} stack Whether its frame is left out, so that its callees stand on its caller. */
  isHidden(stack) {
    return this.shownAs[stack] !== stack;
  }

  /**
   * @param {number} stack
   * @param {number} [base] The stack to stop at, which is left out.
   * @returns {number[]} Its functions, from the innermost on.
   */
  functionsOf(stack, base = NONE) {
    const path = [];
    for (let at = stack; at !== base; at = this.caller[at]) path.push(this.profile.func[at]);
    return path;
  }

  /** @returns {(number | undefined)[]} The self cost of each kind of code that is in any of the stacks. */
  costByKind() {
    const { kind } = this.profile;
    /** @type {(number | undefined)[]} */
    const sums = [];
    for (let stack = 0; stack < kind.length; stack++) {
      if (this.total[stack] > 0) sums[kind[stack]] = (sums[kind[stack]] ?? 0) + this.self[stack];
    }
    return sums;
  }

  /**
   * Sums by function. With "total", a sample counts once for a function however often it recurs.
   * @param {"self" | "total"} which
   * @param {(stack: number) => number} functionOf The one that a stack counts for, or NONE.
   * @returns {Costs}
   */
  sum(which, functionOf) {
    const { names, end, firstAfter } = this.profile;
    const costs = this[which];
    const sums = { total: new Float64Array(names.length), before: new Float64Array(names.length) };
    const countedUntil = new Int32Array(names.length);
    for (let stack = 0; stack < costs.length; stack++) {
      const func = costs[stack] > 0 ? functionOf(stack) : NONE;
      if (func === NONE || stack < countedUntil[func]) continue;
      if (which === "total") countedUntil[func] = end[stack];
      sums.total[func] += costs[stack];
      if (stack < firstAfter) sums.before[func] += costs[stack];
    }
    return sums;
  }

  /** @param {number} callee */
  callersOf(callee) {
    const { caller, profile: { func } } = this;
    return this.sum("total", (stack) => (func[stack] === callee && caller[stack] !== NONE ? func[caller[stack]] : NONE));
  }

  /** @param {number} calling */
  calleesOf(calling) {
    const { caller, profile: { func } } = this;
    return this.sum("total", (stack) => (caller[stack] !== NONE && func[caller[stack]] === calling ? func[stack] : NONE));
  }

  /** @param {Cost} cost In a comparison: after, less before. */
  change({ total, before }) {
    const change = total - 2 * before;
    // Scaling leaves rounding errors.
    return Math.abs(change) < total * 1e-9 ? 0 : change;
  }

  /** @param {Cost} cost In a comparison: whether sampling alone explains its change. */
  isNoise(cost) {
    const [before, after] = this.sides.map((side) => side.cost / (side.samples || 1));
    const variance = cost.before * before * this.scale + (cost.total - cost.before) * after;
    return Math.abs(this.change(cost)) <= NOISE_DEVIATIONS * Math.sqrt(variance);
  }

  /** @param {Cost} cost In a comparison: its change as a cost, or in points of share. */
  formatChange(cost) {
    const points = (/** @type {number} */ size) => formatShare(size, this.sides[1].cost || this.all.before).replace("%", " pt");
    return formatSigned(this.change(cost), this.filter.byShare ? points : (size) => formatCost(size, this.profile.units[1]));
  }
}
