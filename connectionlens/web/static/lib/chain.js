// Renders an answer as a list that alternates between nodes and the passages that link them.

import { h } from "./dom.js";
import { renderNodeLink, renderQuotations, renderStepBadge } from "./evidence.js";

const LABELED_STEP_KINDS = ["tie", "relation", "link", "inferred"];
/** The start of a note that only repeats the step's badge. */
const BADGE_SENTENCE_PATTERN = /^A (declared tie|stated relation)\./;

/** `renderNodeActions(node)` is called for intermediate nodes, and `renderStepActions(step, index)` for steps. */
export function renderChain({ nodes, matches, steps }, { renderNodeActions, renderStepActions, renderStepFooter }) {
  const nodesById = new Map(nodes.map((node) => [node.id, node]));
  const renderNode = (id) =>
    h(
      "li.chain-node",
      renderNodeLink(nodesById.get(id)),
      !matches.includes(id) && renderNodeActions?.(nodesById.get(id)),
    );
  function renderStep(step, index) {
    const { kind, note, edges } = step;
    const label = LABELED_STEP_KINDS.includes(kind) && edges[0]?.label && h("b", h("bdi", edges[0].label), ". ");
    const description = h("p.grow", renderStepBadge(kind), " ", label, note.replace(BADGE_SENTENCE_PATTERN, ""));
    return h(
      kind === "inferred" ? "li.step.inferred" : "li.step",
      h("div.note", description, renderStepActions?.(step, index)),
      renderQuotations(edges),
      renderStepFooter?.(step, index),
    );
  }
  const items = steps.map((step, index) => {
    const [startId, ...endIds] = step.ends;
    return [
      startId !== steps[index - 1]?.ends.at(-1) && renderNode(startId),
      renderStep(step, index),
      endIds.map(renderNode),
    ];
  });
  return h("ol.chain", steps.length ? items : renderNode(matches[0]));
}
