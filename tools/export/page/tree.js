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
 */

const NONE = -1;

/** The profile's stacks, laid out for walking both ways. */
class StackTable {
  /** @param {Profile} profile */
  constructor(profile) {
    const { frame, caller } = profile.stacks;
    this.profile = profile;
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
    this.selfCounts = new Float64Array(table.length);
    for (const { stacks, counts } of threads) {
      stacks.forEach((stack, i) => {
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
    const { func, names } = this.table;
    /** @type {Map<number, CallNode>} */
    const byFunction = new Map();
    this.visitNext(node, (stack, count) => {
      if (count === 0) return;
      let child = byFunction.get(func[stack]);
      if (!child) byFunction.set(func[stack], (child = new CallNode(node, func[stack])));
      child.stacks.push(stack);
      child.counts.push(count);
      child.total += count;
    });
    node.children = [...byFunction.values()];
    // Inverted, the first row is the list of hot functions, so the widest comes first.
    node.children.sort((a, b) => (this.inverted && b.total - a.total) || (names[a.func] < names[b.func] ? -1 : 1));
    let start = node.start;
    for (const child of node.children) {
      child.start = start;
      start = child.end;
    }
    return node.children;
  }

  /**
   * Visits the stacks that lie one step further from the tree's root than those of `node`.
   * @param {CallNode} node
   * @param {(stack: number, count: number) => void} visit
   */
  visitNext(node, visit) {
    const { caller, firstCallee, firstRoot, nextSibling } = this.table;
    if (!this.inverted) {
      for (const first of node.parent ? node.stacks.map((stack) => firstCallee[stack]) : [firstRoot]) {
        for (let stack = first; stack !== NONE; stack = nextSibling[stack]) visit(stack, this.totalCounts[stack]);
      }
    } else if (node.parent) {
      node.stacks.forEach((stack, i) => caller[stack] !== NONE && visit(caller[stack], node.counts[i]));
    } else {
      this.selfCounts.forEach((count, stack) => visit(stack, count));
    }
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
    if (node.category === NONE) node.category = this.breakdown(node, "category")[0][0];
    return node.category;
  }

  /** Samples by the category of the frame in which they fell. */
  categoryCounts() {
    const counts = this.table.profile.categories.map(() => 0);
    this.selfCounts.forEach((count, stack) => (counts[this.table.category(stack)] += count));
    return counts;
  }

  /**
   * Samples with a matching function anywhere in their stack. Recursion counts once.
   * @param {boolean[]} matches By function.
   */
  matchedCount(matches) {
    const { caller, func, length } = this.table;
    const matched = new Uint8Array(length);
    let count = 0;
    for (let stack = 0; stack < length; stack++) {
      if (matches[func[stack]] || (caller[stack] !== NONE && matched[caller[stack]])) {
        matched[stack] = 1;
        count += this.selfCounts[stack];
      }
    }
    return count;
  }
}
