// What the page shows, kept in its address so that it survives a reload, Back and being sent on.

/** Each part's default. The address holds the parts that differ, under these names. */
const WHOLE_VIEW = {
  /** A ThreadChoice's key. */
  threads: "",
  /** "running" or "waiting". */
  state: "",
  /** @type {number[]} From and to, in milliseconds. */
  range: [],
  own: false,
  share: false,
  /** @type {number[]} The functions that lead to the box that is zoomed to. */
  zoom: [],
  inverted: false,
  /** @type {number[]} The same in the inverted tree of that box. */
  invertedZoom: [],
  search: "",
  regex: false,
  /** @type {number[]} The function that is chosen in the table, if any. */
  chosen: [],
  /** A column of the table; a minus sign in front reverses it. */
  sort: "self",
  /** "shown" or "hidden". By default the table shows if there is room. */
  table: "",
};

/** @typedef {typeof WHOLE_VIEW} View */

/** @returns {View} */
function viewInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const parts = Object.entries(WHOLE_VIEW).map(([name, standard]) => {
    const text = given.get(name);
    if (text === null) return [name, standard];
    if (Array.isArray(standard)) return [name, text.match(/\d+/g)?.map(Number) ?? []];
    return [name, typeof standard === "boolean" ? text === "1" : text];
  });
  return Object.fromEntries(parts);
}

/** @param {View} view */
function addressOf(view) {
  const parts = new URLSearchParams();
  for (const [name, value] of Object.entries(view)) {
    if (String(value) === String(WHOLE_VIEW[/** @type {keyof View} */ (name)])) continue;
    parts.set(name, Array.isArray(value) ? value.join("-") : String(value === true ? 1 : value));
  }
  return `${location.href.replace(/#.*/, "")}#${parts}`;
}

/** How many steps Back can take without leaving the page. */
function stepsTaken() {
  return history.state?.steps ?? 0;
}

/**
 * @param {View} view
 * @param {boolean} isStep Whether Back returns to the view before it.
 */
function putInAddress(view, isStep) {
  if (isStep) history.pushState({ steps: stepsTaken() + 1 }, "", addressOf(view));
  else history.replaceState(history.state, "", addressOf(view));
}
