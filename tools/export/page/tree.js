// The profile and its call trees. A tree is expanded only where it is looked at: the whole inverted
// tree of a large program has tens of millions of nodes, of which a screen shows a few thousand.

/**
 * What html.cpp writes. A stack is a frame on top of an earlier stack; `stacks.caller` is the
 * distance back to that one, or 0 for a root. Line 0 is unknown.
 * @typedef {object} Profile
 * @property {string} title
 * @property {string} event
 * @property {number} seconds
 * @property {{key: string, label: string}[]} categories
 * @property {string[]} strings
 * @property {{name: number[], file: number[], image: number[]}} functions
 * @property {{func: number[], line: number[], category: number[]}} frames
 * @property {{frame: number[], caller: number[]}} stacks
 * @property {Thread[]} threads
 */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {string} process
 * @property {number} pid
 * @property {number[]} stacks
 * @property {number[]} counts Samples on each of `stacks`.
 * @property {number[]} [periods] The events that they stand for, if not all samples stand for as
 *   many. The trees then count these, and "samples" in the scripts' comments are events.
 */

const NONE = -1;

/** @param {Thread} thread */
function costsOf(thread) {
  return thread.periods ?? thread.counts;
}

/** The profile's stacks, laid out for walking both ways. */
class StackTable {
  /** @param {Profile} profile */
  constructor(profile) {
    const { frame, caller } = profile.stacks;
    this.profile = profile;
    this.unit = profile.threads.some((thread) => thread.periods) ? "event" : "sample";
    this.length = frame.length;
    this.names = profile.functions.name.map((index) => profile.strings[index]);
    this.func = new Int32Array(this.length);
    this.caller = new Int32Array(this.length);
    this.nextSibling = new Int32Array(this.length);
    this.firstCallee = new Int32Array(this.length).fill(NONE);
    this.firstRoot = NONE;
    /** Interpreter frames do not say which method they run, so a run of them is shown as its first. */
    this.shownAs = new Int32Array(this.length);
    const interpreter = profile.categories.findIndex(({ key }) => key === "interpreter");
    for (let stack = 0; stack < this.length; stack++) {
      const parent = caller[stack] === 0 ? NONE : this.shownAs[stack - caller[stack]];
      this.func[stack] = profile.frames.func[frame[stack]];
      this.caller[stack] = parent;
      this.shownAs[stack] = stack;
      if (parent === NONE) {
        this.nextSibling[stack] = this.firstRoot;
        this.firstRoot = stack;
      } else if (frame[stack] === frame[parent] && this.category(stack) === interpreter) {
        this.shownAs[stack] = parent;
      } else {
        this.nextSibling[stack] = this.firstCallee[parent];
        this.firstCallee[parent] = stack;
      }
    }
  }

  /** @param {number} stack */
  category(stack) {
    return this.profile.frames.category[this.profile.stacks.frame[stack]];
  }

  /** @param {number} stack */
  line(stack) {
    return this.profile.frames.line[this.profile.stacks.frame[stack]];
  }
}

/** One box of the graph: a function reached by one path, whatever the lines on the way. */
class CallNode {
  /**
   * @param {CallNode | null} parent
   * @param {number} func
   */
  constructor(parent, func) {
    this.parent = parent;
    this.func = func;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** The left edge, in samples. */
    this.start = 0;
    this.total = 0;
    /** The category with most of its samples, once asked for. */
    this.category = NONE;
    /** @type {number[]} The stacks whose top frame this box stands for. */
    this.stacks = [];
    /** @type {number[]} Samples that come by way of each of `stacks`. */
    this.counts = [];
    /** @type {CallNode[] | null} */
    this.children = null;
  }

  get end() {
    return this.start + this.total;
  }
}

/** The samples of some threads, as a tree from the roots or, inverted, from the leaves. */
class CallTree {
  /**
   * @param {StackTable} table
   * @param {Thread[]} threads
   * @param {boolean} inverted
   */
  constructor(table, threads, inverted) {
    this.table = table;
    this.inverted = inverted;
    this.root = new CallNode(null, NONE);
    /** @type {(CallNode | null)[]} The newest node of each function; it saves a map per expansion. */
    this.childByFunction = table.names.map(() => null);
    this.selfCounts = new Float64Array(table.length);
    for (const thread of threads) {
      const counts = costsOf(thread);
      thread.stacks.forEach((stack, i) => {
        this.selfCounts[table.shownAs[stack]] += counts[i];
        this.root.total += counts[i];
      });
    }
    this.totalCounts = this.selfCounts.slice();
    for (let stack = table.length - 1; stack >= 0; stack--) {
      if (table.caller[stack] !== NONE) this.totalCounts[table.caller[stack]] += this.totalCounts[stack];
    }
  }

  /**
   * @param {CallNode} node
   * @returns {CallNode[]} From the left.
   */
  children(node) {
    if (node.children) return node.children;
    const { caller, firstCallee, firstRoot, func, names, nextSibling } = this.table;
    const { childByFunction, selfCounts, totalCounts } = this;
    /** @type {CallNode[]} */
    const children = [];
    /** @type {(stack: number, count: number) => void} */
    const add = (stack, count) => {
      let child = childByFunction[func[stack]];
      if (child?.parent !== node) children.push((child = childByFunction[func[stack]] = new CallNode(node, func[stack])));
      child.stacks.push(stack);
      child.counts.push(count);
      child.total += count;
    };
    /** @param {number} first */
    const addSiblings = (first) => {
      for (let stack = first; stack !== NONE; stack = nextSibling[stack]) {
        if (totalCounts[stack] > 0) add(stack, totalCounts[stack]);
      }
    };
    if (!node.parent) {
      if (!this.inverted) addSiblings(firstRoot);
      else for (let stack = 0; stack < selfCounts.length; stack++) if (selfCounts[stack] > 0) add(stack, selfCounts[stack]);
    }
    for (let i = 0; i < node.stacks.length; i++) {
      const stack = node.stacks[i];
      if (!this.inverted) addSiblings(firstCallee[stack]);
      else if (caller[stack] !== NONE) add(caller[stack], node.counts[i]);
    }

    // Inverted, the first row is the list of hot functions, so the widest comes first.
    children.sort((a, b) => (this.inverted && b.total - a.total) || (names[a.func] < names[b.func] ? -1 : 1));
    let start = node.start;
    for (const child of children) {
      child.start = start;
      start = child.end;
    }
    return (node.children = children);
  }

  /** @param {CallNode} node */
  selfCount(node) {
    if (this.inverted) return node.depth === 1 ? node.total : 0;
    return node.stacks.reduce((sum, stack) => sum + this.selfCounts[stack], 0);
  }

  /**
   * @param {CallNode} node
   * @param {"line" | "category"} property
   * @returns {[value: number, count: number][]} The node's samples by `property`, most first.
   */
  breakdown(node, property) {
    /** @type {Map<number, number>} */
    const counts = new Map();
    node.stacks.forEach((stack, i) => {
      const value = this.table[property](stack);
      counts.set(value, (counts.get(value) ?? 0) + node.counts[i]);
    });
    return [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  }

  /** @param {CallNode} node Not the root. */
  category(node) {
    if (node.category === NONE) {
      const counts = this.categoryCounts(node.counts, node.stacks);
      node.category = counts.indexOf(Math.max(...counts));
    }
    return node.category;
  }

  /**
   * Sums samples by the category of their stack's top frame.
   * @param {ArrayLike<number>} counts
   * @param {number[]} [stacks] Those of `counts`, if not all.
   */
  categoryCounts(counts, stacks) {
    const sums = this.table.profile.categories.map(() => 0);
    for (let i = 0; i < counts.length; i++) {
      if (counts[i] > 0) sums[this.table.category(stacks ? stacks[i] : i)] += counts[i];
    }
    return sums;
  }

  /**
   * The samples of each stack that has a matching function anywhere in it, and 0 for the others.
   * @param {boolean[]} matches By function.
   */
  matchedCounts(matches) {
    const { caller, func, length } = this.table;
    const matched = new Uint8Array(length);
    const counts = new Float64Array(length);
    for (let stack = 0; stack < length; stack++) {
      if (matches[func[stack]] || (caller[stack] !== NONE && matched[caller[stack]])) {
        matched[stack] = 1;
        counts[stack] = this.selfCounts[stack];
      }
    }
    return counts;
  }

  /**
   * The first matching box on the hottest stack that has one. Only that path is expanded.
   * @param {boolean[]} matches By function.
   */
  hottestMatch(matches) {
    const { caller, func } = this.table;
    const counts = this.matchedCounts(matches);
    const most = counts.reduce((a, b) => Math.max(a, b), 0);
    const path = [];
    for (let stack = most > 0 ? counts.indexOf(most) : NONE; stack !== NONE; stack = caller[stack]) path.push(func[stack]);
    let node = this.root;
    for (const next of this.inverted ? path : path.reverse()) {
      node = /** @type {CallNode} */ (this.children(node).find((child) => child.func === next));
      if (matches[next]) return node;
    }
    return null;
  }
}
