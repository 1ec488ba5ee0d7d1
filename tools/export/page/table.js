// The table of functions, and the callers and callees of the one that is chosen.

/** Rows that are added at a time. */
const TABLE_ROWS = 200;

class FunctionTable {
  /** @param {(change: Partial<View>) => void} request */
  constructor(request) {
    this.request = request;
    this.body = byId("function-rows", HTMLTableSectionElement);
    this.more = byId("more-functions", HTMLButtonElement);
    this.headers = [...document.querySelectorAll("th")];
    /** @type {{subset: Subset, self: Costs, total: Costs} | null} */
    this.sums = null;
    /** @type {unknown[]} What the rows were made from. */
    this.source = [];
    /** @type {number[]} */
    this.listed = [];
    this.sort = WHOLE_VIEW.sort;
    this.chosen = NONE;

    for (const header of this.headers) {
      const column = header.dataset.column ?? "";
      header.addEventListener("click", () => request({ sort: this.sort === column ? `-${column}` : column }));
    }
    this.more.addEventListener("click", () => this.addRows());
    byId("unchoose", HTMLElement).addEventListener("click", () => request({ chosen: [] }));
  }

  /**
   * @param {Subset} subset
   * @param {Uint8Array | null} searched The functions to list, if not all.
   * @param {string} sort
   * @param {number} chosen
   */
  show(subset, searched, sort, chosen) {
    const hasNewCosts = this.sums?.subset !== subset;
    if (!this.sums || hasNewCosts) {
      const functionOf = (/** @type {number} */ stack) => subset.profile.func[stack];
      this.sums = { subset, self: subset.sum("self", functionOf), total: subset.sum("total", functionOf) };
    }
    const hasNewChoice = chosen !== this.chosen;
    this.sort = sort;
    this.chosen = chosen;
    const source = [subset, searched, sort];
    if (source.some((part, i) => part !== this.source[i])) this.list(this.sums, searched);
    this.source = source;
    [...this.body.rows].forEach((row, i) => row.classList.toggle("chosen", this.listed[i] === chosen));
    if (hasNewCosts || hasNewChoice) this.showNeighbours(subset, costAt(this.sums.total, chosen));
  }

  /**
   * @param {{subset: Subset, self: Costs, total: Costs}} sums
   * @param {Uint8Array | null} searched
   */
  list({ subset, self, total }, searched) {
    const { shortNames, isComparison } = subset.profile;
    const column = this.sort.replace(/^-/, "");
    const direction = column === this.sort ? 1 : -1;
    const weights = shortNames.map((_, func) => weightOf(subset, costAt(column === "total" ? total : self, func)));
    const collator = new Intl.Collator("en");
    /** @type {(a: number, b: number) => number} */
    const compare = (a, b) =>
      column === "name" ? collator.compare(shortNames[a], shortNames[b]) : weights[b] - weights[a] || total.total[b] - total.total[a];
    this.listed = [...shortNames.keys()].filter((func) => total.total[func] > 0 && (!searched || searched[func]));
    this.listed.sort((a, b) => direction * compare(a, b));
    for (const header of this.headers) {
      const ascends = (column === "name") === (direction === 1);
      header.setAttribute("aria-sort", header.dataset.column !== column ? "none" : ascends ? "ascending" : "descending");
    }
    this.body.closest("aside")?.classList.toggle("compared", isComparison);
    this.body.replaceChildren();
    this.addRows();
  }

  addRows() {
    if (!this.sums) return;
    const { subset, self, total } = this.sums;
    const shown = this.body.rows.length;
    for (const func of this.listed.slice(shown, shown + TABLE_ROWS)) {
      const cells = [self, total].map((costs) => costCell(subset, costAt(costs, func), subset.all.total));
      this.body.append(this.row(subset.profile, func, cells));
    }
    const left = this.listed.length - this.body.rows.length;
    this.more.hidden = left === 0;
    this.more.textContent = `Show more (${COUNT_FORMAT.format(left)} left)`;
  }

  /**
   * @param {Subset} subset
   * @param {Cost} whole The chosen function's total.
   */
  showNeighbours(subset, whole) {
    const { chosen } = this;
    const { profile } = subset;
    byId("neighbours", HTMLElement).hidden = chosen === NONE;
    if (chosen === NONE) return;
    byId("chosen-name", HTMLElement).textContent = profile.shortNames[chosen];
    const fullName = byId("chosen-full-name", HTMLElement);
    fullName.textContent = fullName.title = profile.names[chosen] === profile.shortNames[chosen] ? "" : profile.names[chosen];
    for (const [id, costs] of Object.entries({ callers: subset.callersOf(chosen), callees: subset.calleesOf(chosen) })) {
      const functions = [...profile.names.keys()].filter((func) => costs.total[func] > 0);
      functions.sort((a, b) => weightOf(subset, costAt(costs, b)) - weightOf(subset, costAt(costs, a)));
      const rows = functions.map((func) => this.row(profile, func, [costCell(subset, costAt(costs, func), whole.total)]));
      const none = element("tr", "", element("td", "share", "none"));
      byId(id, HTMLTableSectionElement).replaceChildren(...(rows.length > 0 ? rows : [none]));
    }
  }

  /**
   * @param {Profile} profile
   * @param {number} func
   * @param {HTMLElement[]} cells
   */
  row(profile, func, cells) {
    const name = element("button", "", profile.shortNames[func]);
    name.title = profile.names[func];
    const row = element("tr", func === this.chosen ? "chosen" : "", ...cells, element("td", "name", name));
    row.addEventListener("click", () => this.request({ chosen: func === this.chosen ? [] : [func] }));
    return row;
  }
}

/**
 * @param {Costs} costs
 * @param {number} func
 * @returns {Cost}
 */
function costAt({ total, before }, func) {
  return { total: total[func], before: before[func] };
}

/**
 * What rows are sorted by: the cost, or in a comparison the size of its change.
 * @param {Subset} subset
 * @param {Cost} cost
 */
function weightOf(subset, cost) {
  return subset.profile.isComparison ? Math.abs(subset.change(cost)) : cost.total;
}

/**
 * @param {Subset} subset
 * @param {Cost} cost
 * @param {number} whole
 */
function costCell(subset, cost, whole) {
  if (subset.profile.isComparison) {
    const direction = subset.change(cost) > 0 ? "more" : "less";
    const cell = element("td", `cost ${subset.isNoise(cost) ? "share" : direction}`, subset.formatChange(cost));
    cell.title = subset.isNoise(cost) ? "Within sampling noise" : "";
    return cell;
  }
  const cell = element("td", cost.total > 0 ? "cost" : "cost share", formatShare(cost.total, whole));
  cell.title = formatCost(cost.total, subset.profile.units[0]);
  cell.style.setProperty("--bar", `${(100 * cost.total) / whole}%`);
  return cell;
}
