// The banner, shown on every page, that lists unfinished stages and unread files.

import { fetchJson, NEVER_ABORTED } from "./api.js";
import { h, renderLink, setChildren } from "./dom.js";
import { onGraphChange } from "./events.js";
import { finishStages } from "./jobs.js";
import { renderButton, renderEmptyState, renderWarning } from "./widgets.js";

const banner = document.getElementById("completeness");

/** Fetch the graph's gaps and update the banner. Return true if there are none. */
export async function checkCompleteness() {
  const gaps = await fetchJson("gaps", {}, NEVER_ABORTED);
  const messages = (operation) => gaps.filter((gap) => gap.operation === operation).map((gap) => gap.text);
  const finishButton = renderButton("Finish now", finishStages, { variant: "quiet" });
  const renderGaps = (texts, action) => texts.length > 0 && renderWarning(h("div", texts.join(" ")), action);
  setChildren(
    banner,
    renderGaps(messages("load"), h("span", "If it was interrupted, add the same files again.")),
    renderGaps(messages("extract"), finishButton),
    renderGaps(messages("sources"), renderLink("/sources", "See which")),
  );
  return gaps.length === 0;
}

/** Render an empty result. `title` asserts an absence, so it is used only if the graph is complete. */
export async function renderNoResult(title, ...paragraphs) {
  if (await checkCompleteness()) return renderEmptyState(title, ...paragraphs);
  const caveat = "The graph is incomplete (see above), so this does not show that there is none.";
  return renderEmptyState("Nothing was found so far.", caveat, ...paragraphs);
}

export function startCompletenessBanner() {
  // The view reports a failed request itself.
  const refreshBanner = () => checkCompleteness().catch(() => {});
  addEventListener("lens:view", refreshBanner);
  onGraphChange(refreshBanner, NEVER_ABORTED);
}
