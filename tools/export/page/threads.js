// The menu of threads.

/**
 * @typedef {object} ThreadChoice
 * @property {string} key Its name in the address; empty for all threads.
 * @property {string} title
 * @property {number[]} members
 */

/**
 * Fills the menu, busiest first. Each option's value is its key.
 * @param {HTMLSelectElement} menu
 * @param {Profile} profile
 * @returns {ThreadChoice[]} All threads first.
 */
function fillThreadMenu(menu, { threads, samples, isComparison }) {
  const costs = new Float64Array(threads.length);
  for (let i = 0; i < samples.length; i++) costs[samples.thread[i]] += samples.cost[i];
  const costOf = (/** @type {number[]} */ members) => members.reduce((sum, thread) => sum + costs[thread], 0);
  const choices = [{ key: "", title: "", members: threads.map((_, index) => index) }];
  const total = costOf(choices[0].members);
  menu.append(new Option("All threads", ""));

  /**
   * @param {string} heading
   * @param {string} noun
   * @param {(thread: Thread) => string} labelOf Threads with one label make one option.
   * @param {(groups: number[][]) => number[][]} worthListing
   */
  const addSection = (heading, noun, labelOf, worthListing) => {
    /** @type {Map<string, number[]>} */
    const groups = new Map(threads.map((thread) => [labelOf(thread), []]));
    threads.forEach((thread, index) => groups.get(labelOf(thread))?.push(index));
    const listed = worthListing([...groups.values()]).map((members) => ({ members, cost: costOf(members) }));
    if (listed.length === 0) return;
    const section = menu.appendChild(document.createElement("optgroup"));
    section.label = heading;
    for (const { members, cost } of listed.sort((a, b) => b.cost - a.cost)) {
      const label = labelOf(threads[members[0]]);
      const key = `${noun.toLowerCase()}:${label}`;
      section.append(new Option(isComparison ? label : `${label} · ${formatShare(cost, total)}`, key));
      choices.push({ key, title: `${noun} ${label}`, members });
    }
  };
  /** @type {(name: string, id: number) => string} Ids differ from one recording to the next. */
  const named = (name, id) => (isComparison ? name : `${name} (${id})`);
  const isPool = (/** @type {number[]} */ members) => new Set(members.map((i) => named(threads[i].name, threads[i].tid))).size > 1;
  addSection("Processes", "Process", (t) => named(t.process, t.pid), (groups) => (groups.length > 1 ? groups : []));
  addSection("Thread pools", "Pool", (t) => t.name.replace(/\d+/g, "*"), (groups) => groups.filter(isPool));
  addSection("Threads", "Thread", (t) => named(t.name, t.tid), (groups) => groups);
  return choices;
}
