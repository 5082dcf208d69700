// Records and undoes review decisions. Each confirmation toast offers the inverse action.

import { postJson, sendDelete } from "./api.js";
import { h } from "./dom.js";
import { dispatchGraphChange } from "./events.js";
import { truncateText } from "./text.js";
import { renderButton, showPersistentToast, showToast } from "./widgets.js";

const MAX_SUMMARY_LENGTH = 200;

/** A decision can take long on a large graph, so this toast has no timeout. The result or error replaces it. */
const showPendingToast = () => showPersistentToast(h("span", "Updating the graph…"));

const renderSummary = (prefix, { summary }) =>
  h("span", prefix, h("bdi", truncateText(summary, MAX_SUMMARY_LENGTH)), ".");

/** POST `body` to `review/ACTION`. */
export const recordDecision = (action, body) => postDecision(`review/${action}`, body);

/** POST `body` to `path`. Return the resulting decision, with a `redo` function that records it again. */
export async function postDecision(path, body) {
  showPendingToast();
  const decision = { ...(await postJson(path, body)), redo: () => postDecision(path, body) };
  const undoButton = renderButton("Undo", () => undoDecision(decision));
  showToast(renderSummary("Decided: ", decision), undoButton);
  dispatchGraphChange();
  return decision;
}

export async function undoDecision(decision) {
  showPendingToast();
  await sendDelete(`review/log/${decision.id}`);
  decision.undone = true;
  showToast(renderSummary("Undone: ", decision), decision.redo && renderButton("Redo", decision.redo));
  dispatchGraphChange();
}
