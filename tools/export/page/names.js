// How names and numbers are shown.

/**
 * Drops from a Java, C# or C++ name what a narrow box has no room for:
 * "int java.util.HashMap.hash(java.lang.Object)" becomes "HashMap.hash".
 * @param {string} name
 */
function shortName(name) {
  const signature = name.replace(/( \[clone [^\]]*\])+$/, "");
  const words = withoutBrackets(signature).replace(/( const)+$/, "").split(" ");
  const qualified = words[words.length - 1];
  // What is no signature stays whole: "vtable stub", "[libz.so.1]", "JS:*main /app/a.js:3:1".
  const isSignature = signature.endsWith(")") || signature.endsWith(") const");
  if (!isSignature || !/^[\w$:]/.test(qualified) || /\boperator\b/.test(name)) return name;
  if (!qualified.includes("::")) return qualified.split(/(?<!\.)\./).slice(-2).join(".");
  return qualified.split("::").slice(-2).join("::").replace(/^(\w+\.)+/, "");
}

/**
 * Removes parameter lists and template arguments. Java's ".<init>" is neither.
 * @param {string} name
 */
function withoutBrackets(name) {
  let bare = name;
  for (let before = ""; bare !== before; ) {
    before = bare;
    bare = bare.replace(/\([^()]*\)|(?<=\w)<[^<>]*>/g, "");
  }
  return bare;
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");

/** @param {number} count */
function formatCount(count) {
  return COUNT_FORMAT.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} count
 * @param {number} total
 */
function formatShare(count, total) {
  const percent = total === 0 ? 0 : (100 * count) / total;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  return `${percent.toFixed(percent > 0 && percent < 1 ? 2 : 1)}%`;
}
