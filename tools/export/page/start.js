// Starts the page. This script stands alone at the top of the file, so that it can still say what
// is wrong when the rest is cut off.

/**
 * @param {string} heading
 * @param {string} cure
 */
function showFailure(heading, cure) {
  const notice = document.createElement("div");
  notice.id = "failure";
  notice.setAttribute("role", "alert");
  notice.appendChild(document.createElement("h1")).textContent = document.title = heading;
  notice.appendChild(document.createElement("p")).textContent = cure;
  document.body.replaceChildren(notice);
}

document.addEventListener("DOMContentLoaded", async () => {
  if (!("DecompressionStream" in window)) {
    showFailure("This browser is too old", "The page needs one from 2023 or later.");
    return;
  }
  try {
    new Page(await readProfile());
  } catch (error) {
    if (error instanceof RangeError) {
      showFailure("The profile is too large for this browser", "Export fewer threads or a shorter time.");
    } else {
      showFailure("This file is damaged", "It was cut short or changed after it was written. Copy or export it again.");
    }
    console.error(error);
  }
});
