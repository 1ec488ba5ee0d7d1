// Call trees. A tree is expanded only where it is looked at: the whole inverted tree of a large
// program has tens of millions of nodes, of which a screen shows a few thousand.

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
    /** The left edge, as a cost. */
    this.start = 0;
    this.total = 0;
    /** The part of `total` that is from before a change. */
    this.before = 0;
    /** The kind of code with most of its cost, once asked for. */
    this.kind = NONE;
    /** @type {number[]} The stacks whose top frame this box stands for. */
    this.stacks = [];
    /** @type {number[]} The cost that comes by way of each of `stacks`. */
    this.costs = [];
    /** @type {CallNode[] | null} */
    this.children = null;
  }

  get end() {
    return this.start + this.total;
  }

  /** The functions that lead to it from the root. */
  get path() {
    const path = [];
    for (let node = /** @type {CallNode} */ (this); node.parent; node = node.parent) path.push(node.func);
    return path.reverse();
  }
}

/** A subset as a tree from the roots or, inverted, the part above one box as a tree from its leaves. */
class CallTree {
  /**
   * @param {Subset} subset
   * @param {CallNode | null} [scope] The box of the upright tree to invert.
   */
  constructor(subset, scope = null) {
    const { profile } = subset;
    this.profile = profile;
    this.subset = subset;
    this.scope = scope;
    this.inverted = scope !== null;
    this.root = new CallNode(null, NONE);
    this.root.total = (scope ?? subset.all).total;
    this.root.before = (scope ?? subset.all).before;
    /** @type {(CallNode | null)[]} The newest node of each function; it saves a map per expansion. */
    this.childByFunction = profile.names.map(() => null);
    this.self = subset.self;
    this.caller = subset.caller;
    if (!scope?.parent) return;
    this.self = new Float64Array(profile.length);
    this.caller = subset.caller.slice();
    for (const stack of scope.stacks) {
      this.self.set(subset.self.subarray(stack, profile.end[stack]), stack);
      this.caller[stack] = NONE;
    }
  }

  /**
   * @param {CallNode} node
   * @returns {CallNode[]} From the left.
   */
  children(node) {
    if (node.children) return node.children;
    const { end, firstAfter, func, length } = this.profile;
    const { caller, childByFunction, self, subset } = this;
    /** @type {CallNode[]} */
    const children = [];
    /** @type {(stack: number, cost: number) => void} */
    const add = (stack, cost) => {
      let child = childByFunction[func[stack]];
      if (child?.parent !== node) children.push((child = childByFunction[func[stack]] = new CallNode(node, func[stack])));
      child.stacks.push(stack);
      child.costs.push(cost);
      child.total += cost;
      if (stack < firstAfter) child.before += cost;
    };
    /** @type {(first: number, limit: number) => void} */
    const addCallees = (first, limit) => {
      for (let stack = first; stack < limit; stack = subset.isHidden(stack) ? stack + 1 : end[stack]) {
        if (subset.total[stack] > 0) add(stack, subset.total[stack]);
      }
    };
    if (!node.parent) {
      if (!this.inverted) addCallees(0, length);
      else for (let stack = 0; stack < length; stack++) if (self[stack] > 0) add(stack, self[stack]);
    }
    for (let i = 0; i < node.stacks.length; i++) {
      const stack = node.stacks[i];
      if (!this.inverted) addCallees(stack + 1, end[stack]);
      else if (caller[stack] !== NONE) add(caller[stack], node.costs[i]);
    }

    // Functions are numbered by name. Inverted, the first row lists the hot ones, so it goes by width.
    children.sort((a, b) => (this.inverted && b.total - a.total) || a.func - b.func);
    let start = node.start;
    for (const child of children) {
      child.start = start;
      start = child.end;
    }
    return (node.children = children);
  }

  /**
   * @param {number[]} path Functions.
   * @param {CallNode} [from]
   * @returns {CallNode} The box at its end, or the last one on it that exists.
   */
  find(path, from = this.root) {
    let node = from;
    for (const func of path) {
      const child = this.children(node).find((each) => each.func === func);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * @param {CallNode} node Of an upright tree.
   * @returns {Cost}
   */
  selfCost(node) {
    const cost = { total: 0, before: 0 };
    for (const stack of node.stacks) {
      cost.total += this.self[stack];
      if (stack < this.profile.firstAfter) cost.before += this.self[stack];
    }
    return cost;
  }

  /**
   * @param {CallNode} node
   * @param {(frame: Frame) => string | number} keyOf
   * @returns {{frame: Frame, cost: number}[]} The node's cost by key, most first, each with one of its frames.
   */
  breakdown(node, keyOf) {
    /** @type {Map<string | number, {frame: Frame, cost: number}>} */
    const parts = new Map();
    node.stacks.forEach((stack, i) => {
      const frame = this.profile.frames[this.profile.frame[stack]];
      const key = keyOf(frame);
      const part = parts.get(key);
      if (part) part.cost += node.costs[i];
      else parts.set(key, { frame, cost: node.costs[i] });
    });
    return [...parts.values()].sort((a, b) => b.cost - a.cost);
  }

  /** @param {CallNode} node Not the root. */
  kind(node) {
    if (node.kind === NONE) {
      const costs = this.profile.kinds.map(() => 0);
      for (let i = 0; i < node.stacks.length; i++) costs[this.profile.kind[node.stacks[i]]] += node.costs[i];
      node.kind = costs.indexOf(Math.max(...costs));
    }
    return node.kind;
  }
}
