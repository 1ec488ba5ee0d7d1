// Finds the functions that a text names, and their boxes in a tree.

/** A regular expression that takes longer is given up. */
const PATTERN_LIMIT_MS = 5000;

/** @typedef {Uint8Array | "invalid pattern" | "pattern too slow"} Found 1 for each function that matches. */

/** Runs in a worker, which can be stopped when a pattern backtracks without end. */
function testPatterns() {
  onmessage = ({ data: { pattern, forms } }) => {
    const matches = (/** @type {string[]} */ names) => Number(names.some((name) => pattern.test(name)));
    postMessage("started");
    postMessage(Uint8Array.from(forms, matches));
  };
}

class NameSearch {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {string[][] | null} Each function's name, in every form that the page shows. */
    this.forms = null;
    this.script = URL.createObjectURL(new Blob([`(${testPatterns})()`], { type: "text/javascript" }));
    this.cancel = () => {};
  }

  /**
   * Replaces the search that may still be running.
   * @param {string} text Matches either case unless it holds a capital.
   * @param {boolean} isRegex In plain text, only a leading ^ is special.
   * @param {(found: Found) => void} done
   */
  run(text, isRegex, done) {
    this.cancel();
    const { profile } = this;
    this.forms ??= profile.names.map((name, func) => [...new Set([profile.shortNames[func], profile.memberName(func), name])]);
    const letters = isRegex ? text.replace(/\\./g, "") : text;
    const source = isRegex ? text : text.replace(/[\\$.*+?()[\]{}|]|(?!^)\^/g, "\\$&");
    /** @type {RegExp} */
    let pattern;
    try {
      pattern = new RegExp(source, letters === letters.toLowerCase() ? "i" : "");
    } catch {
      done("invalid pattern");
      return;
    }
    if (isRegex) this.runInWorker(pattern, done);
    else done(Uint8Array.from(this.forms, (names) => Number(names.some((name) => pattern.test(name)))));
  }

  /**
   * @param {RegExp} pattern
   * @param {(found: Found) => void} done
   */
  runInWorker(pattern, done) {
    const worker = new Worker(this.script);
    let timer = 0;
    this.cancel = () => {
      clearTimeout(timer);
      worker.onmessage = null;
      worker.terminate();
    };
    const finish = (/** @type {Found} */ found) => {
      this.cancel();
      done(found);
    };
    worker.onmessage = ({ data }) => {
      if (data === "started") timer = setTimeout(() => finish("pattern too slow"), PATTERN_LIMIT_MS);
      else finish(data);
    };
    // Firefox throws when a pattern backtracks too far.
    worker.onerror = (event) => {
      event.preventDefault();
      finish("pattern too slow");
    };
    worker.postMessage({ pattern, forms: this.forms });
  }
}

/**
 * A box that matches, and the way to it. The box itself may not have been made yet.
 * @typedef {{total: number, from: CallNode, first: number, last: number}} Hit
 */

/** Where some functions occur in a tree. */
class Matches {
  /**
   * @param {CallTree} tree
   * @param {Uint8Array} functions
   */
  constructor(tree, functions) {
    const { func, length } = tree.profile;
    const { caller, subset } = tree;
    this.tree = tree;
    this.functions = functions;
    /** @type {WeakMap<CallNode, number>} */
    this.known = new WeakMap();
    /** Inverted: 1 if a stack or one of its callers matches. Upright: the cost that matches on it or above. */
    const beyond = (this.beyond = new Float64Array(length));
    if (tree.inverted) {
      for (let stack = 0; stack < length; stack++) {
        beyond[stack] = functions[func[stack]] || (caller[stack] === NONE ? 0 : beyond[caller[stack]]);
      }
      return;
    }
    for (let stack = length - 1; stack >= 0; stack--) {
      if (functions[func[stack]]) beyond[stack] = subset.total[stack];
      if (caller[stack] !== NONE) beyond[caller[stack]] += beyond[stack];
    }
  }

  /**
   * @param {CallNode} node
   * @returns {number} Its cost that has a match in this box or in one further from the root.
   */
  costIn(node) {
    let cost = this.known.get(node);
    if (cost !== undefined) return cost;
    const { beyond, tree } = this;
    cost = node.parent
      ? node.stacks.reduce((sum, stack, i) => sum + beyond[stack] * (tree.inverted ? node.costs[i] : 1), 0)
      : tree.children(node).reduce((sum, child) => sum + this.costIn(child), 0);
    this.known.set(node, cost);
    return cost;
  }

  /**
   * Lists the matching boxes within one, widest first. Expanding the tree to find them could take
   * minutes, so they are told apart by a hash of their path. In an inverted tree only the first
   * match on each path counts.
   * @param {CallNode} within
   */
  hits(within) {
    const { tree } = this;
    /** @type {Map<number, Hit>} */
    const hits = new Map();
    const hashes = new PathHashes(tree.profile);
    for (const from of within.parent ? [within] : tree.children(within)) {
      from.stacks.forEach((first, i) => {
        /** @type {(last: number, cost: number) => void} */
        const add = (last, cost) => {
          const hit = hits.get(hashes.at(last));
          if (hit) hit.total += cost;
          else hits.set(hashes.at(last), { total: cost, from, first, last });
        };
        if (this.beyond[first] === 0) return;
        hashes.extend(first, NONE);
        if (tree.inverted) add(this.nearestCaller(first, hashes), from.costs[i]);
        else this.eachCallee(first, hashes, add);
      });
    }
    return [...hits.values()].sort((a, b) => b.total - a.total);
  }

  /**
   * @param {number} first
   * @param {PathHashes} hashes
   */
  nearestCaller(first, hashes) {
    const { caller, profile } = this.tree;
    let stack = first;
    for (; !this.functions[profile.func[stack]]; stack = caller[stack]) hashes.extend(caller[stack], stack);
    return stack;
  }

  /**
   * @param {number} first
   * @param {PathHashes} hashes
   * @param {(stack: number, cost: number) => void} found
   */
  eachCallee(first, hashes, found) {
    const { caller, profile, subset } = this.tree;
    for (let stack = first; stack < profile.end[first]; stack++) {
      if (this.beyond[stack] === 0) continue;
      if (stack !== first) hashes.extend(stack, caller[stack]);
      if (this.functions[profile.func[stack]]) found(stack, subset.total[stack]);
    }
  }

  /** @param {Hit} hit */
  boxOf({ from, first, last }) {
    const { tree } = this;
    const { subset, profile } = tree;
    const path = tree.inverted
      ? [...subset.functionsOf(first, last), profile.func[last]].slice(1)
      : subset.functionsOf(last, first).reverse();
    return tree.find(path, from);
  }
}

/** For each stack, 53 bits that stand for the functions on the way to it. */
class PathHashes {
  /** @param {Profile} profile */
  constructor({ func, length }) {
    this.func = func;
    this.high = new Int32Array(length);
    this.low = new Int32Array(length);
  }

  /**
   * @param {number} stack
   * @param {number} previous The one before it on the way, or NONE.
   */
  extend(stack, previous) {
    const { func, high, low } = this;
    const a = Math.imul((previous === NONE ? 1 : high[previous]) + func[stack], 0x9e3779b1);
    const b = Math.imul((previous === NONE ? 1 : low[previous]) ^ a, 0x85ebca6b);
    high[stack] = a ^ (a >>> 15) ^ (b << 7);
    low[stack] = b ^ (b >>> 13);
  }

  /** @param {number} stack */
  at(stack) {
    return this.high[stack] * 2 ** 21 + (this.low[stack] >>> 11);
  }
}
