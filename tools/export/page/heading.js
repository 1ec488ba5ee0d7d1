// The text above the graph: what was recorded, the warnings and the legend.

const TIME_NAMES = { cpu: "CPU time", wall: "thread time" };

/**
 * @param {Subset} subset
 * @param {ThreadChoice} choice
 */
function showHeading(subset, choice) {
  const { recordings, isComparison } = subset.profile;
  const whole = [...new Set(recordings.map(({ title }) => title))].join(" → ");
  const title = choice.key ? `${choice.title} · ${whole}` : whole;
  document.title = `${title} · ${isComparison ? "differential flame graph" : "flame graph"}`;
  const heading = byId("title", HTMLElement);
  heading.textContent = heading.title = title;
  const summary = byId("summary", HTMLElement);
  summary.textContent = summary.title = (isComparison ? comparedFacts(subset) : recordedFacts(subset)).filter(Boolean).join(" · ");
}

/** @param {Subset} subset */
function recordedFacts({ profile, filter, sides: [{ samples, cost }], threadCount }) {
  const [{ event, unit, period, milliseconds }] = profile.recordings;
  const events = profile.units[0] === "sample" ? cost * period : cost;
  const [from, to] = filter.range ?? [0, milliseconds];
  const span = to > 1 ? ` in ${formatDuration((to - from) * 1e6)}` : "";
  const amount = unit === "events" ? "" : `${formatDuration(events)} of ${TIME_NAMES[unit]}`;
  const count = formatPlural(samples, filter.state ? `${filter.state} sample` : "sample");
  return [amount ? count : count + span, amount && amount + span, formatPlural(threadCount, "thread"), event];
}

/** @param {Subset} subset */
function comparedFacts({ profile, sides }) {
  const [before, after] = sides.map(({ cost }, side) => formatCost(cost, profile.units[side]));
  const change = formatSigned(sides[1].cost - sides[0].cost, (size) => formatShare(size, sides[0].cost));
  const events = [...new Set(profile.recordings.map(({ event }) => event))].join(" → ");
  return [`Before ${before}`, `after ${after}`, profile.hasCommonUnit && sides[0].cost > 0 ? change : "", events];
}

/** @param {Profile} profile */
function showWarnings({ recordings, isComparison }) {
  const prefixes = isComparison ? ["Before: ", "After: "] : [""];
  const notes = recordings.flatMap(({ warnings }, side) =>
    warnings.map((text) => prefixes[side] + text.charAt(0).toUpperCase() + text.slice(1)),
  );
  const panel = byId("warnings", HTMLDetailsElement);
  panel.hidden = notes.length === 0;
  panel.replaceChildren(
    element("summary", "", element("strong", "", formatPlural(notes.length, "warning")), element("span", "", notes[0] ?? "")),
    element("ul", "", ...notes.map((note) => element("li", "", note))),
  );
}

/**
 * @param {Subset} subset
 * @param {Palette} palette
 */
function showLegend(subset, palette) {
  const { kinds, frames, isComparison } = subset.profile;
  const legend = byId("legend", HTMLElement);
  if (isComparison) {
    /** @type {(label: string, fills: Fill[]) => HTMLElement} */
    const item = (label, fills) => element("li", "", element("span", "scale", ...fills.map(({ color }) => swatch(color))), label);
    legend.replaceChildren(
      item("Vanished", palette.less.slice(-1)),
      item("Less", palette.less.slice(0, -1).reverse()),
      item("Within noise", [palette.same]),
      item("More", palette.more.slice(0, -1)),
      item("New", palette.more.slice(-1)),
      element("li", "share", "Width: before and after together"),
    );
    return;
  }
  const items = subset.costByKind().flatMap((cost, kind) => {
    if (cost === undefined) return [];
    const ofKind = frames.filter((frame) => frame.kind === kind);
    const item = element("li", "", swatch(palette.colorOf(kind)), kinds[kind].label, element("span", "share", formatShare(cost, subset.all.total)));
    item.title = ["Share of self time", ...[...new Set(ofKind.map(({ tier }) => tier))].filter(Boolean).sort()].join("\n");
    return [item];
  });
  legend.replaceChildren(...items);
}
