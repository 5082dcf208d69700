// The bar below the header, which shows progress and job results on every page.

import { h } from "./dom.js";
import { formatDuration, formatPercent, stripUploadPrefix } from "./text.js";
import { renderButton } from "./widgets.js";

const SUCCESS_TIMEOUT_MS = 20_000;
const MAX_LISTED_PROBLEMS = 5;

export const [uploadSlot, jobSlot] = [h("div"), h("div.job")];
const notices = h("div", { role: "status" });
document.getElementById("activity").append(uploadSlot, jobSlot, notices);

/** `update` takes a null `fraction` for indeterminate progress. */
export function createProgressBar(...actions) {
  const [label, bar] = [h("span"), h("progress", { "aria-label": "Progress" })];
  function update(stage, fraction, remainingSeconds) {
    const estimate = remainingSeconds >= 1 ? `, about ${formatDuration(Math.round(remainingSeconds))} left` : "";
    label.textContent = fraction === null ? `${stage}…` : `${stage}: ${formatPercent(fraction)}${estimate}`;
    if (fraction === null) bar.removeAttribute("value");
    else bar.value = fraction;
  }
  return { element: h("div.meter", bar, label, actions), update };
}

export function showNotice(notice) {
  if (notice.matches(".success")) setTimeout(() => notice.remove(), SUCCESS_TIMEOUT_MS);
  notice.append(renderButton("×", () => notice.remove(), { variant: "quiet", "aria-label": "Dismiss" }));
  notices.append(notice);
}

/** `problems` are `[path, message]` pairs. */
export function renderProblemList(problems) {
  const renderProblem = ([path, message]) => h("li", h("b", stripUploadPrefix(path)), `: ${message}`);
  const total = problems.length > MAX_LISTED_PROBLEMS && h("li", `${problems.length} in all.`);
  return problems.length > 0 && h("ul", problems.slice(0, MAX_LISTED_PROBLEMS).map(renderProblem), total);
}
