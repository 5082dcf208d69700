// The interactive graph, with its toolbar, its legend and a details panel for the selected element.

import { fetchJson, saveFile } from "./api.js";
import { h, renderSelect, setChildren } from "./dom.js";
import { renderCitation, renderNodeLink, renderQuotations } from "./evidence.js";
import { GraphDrawing } from "./graph.js";
import { renderGraphImage } from "./graph_image.js";
import { getViewSignal } from "./router.js";
import { formatNumber, truncateText } from "./text.js";
import { renderBadge, renderButton } from "./widgets.js";

const NEIGHBOR_PAGE_SIZE = 8;
const MAX_LEGEND_ENTRIES = 12;

/** `renderNodeActions(node)` adds buttons to the details panel. Expanding a node never draws the terms in `avoid`. */
export function createGraphPanel({ tools, renderNodeActions, avoid } = {}) {
  const [viewport, details, legend] = [h("div.drawing"), h("div.details", { role: "status" }), h("div.legend")];
  // A canvas is not keyboard accessible, so a select lists its elements.
  const elementSelector = h("div.grow");
  const viewSignal = getViewSignal();
  let drawing;

  function showDetails(element) {
    setChildren(
      details,
      element && (element.isNode() ? renderNodeDetails(element) : renderEdgeDetails(element.data("item"))),
    );
    elementSelector.firstChild.value = element?.id() ?? "";
  }

  function renderNodeDetails(element) {
    const node = element.data("item");
    const { offset = 0, total } = element.scratch("_paging") ?? {};
    async function expandNode() {
      const neighbors = await fetchJson("neighbours", { id: node.id, avoid, offset, limit: NEIGHBOR_PAGE_SIZE });
      element.scratch("_paging", { offset: offset + neighbors.edges.length, total: neighbors.total });
      drawing.addNeighbors(element, neighbors);
      updateControls();
      showDetails(element);
      // Never focus Ban, which a second Enter would trigger.
      (details.querySelector("button.plain") ?? details.querySelector("a")).focus();
    }
    const progress =
      total !== undefined && h("span.dim", `${formatNumber(offset)} of ${formatNumber(total)} links drawn`);
    const expandButton =
      node.kind !== "text" && offset !== total && renderButton(offset ? "Expand more" : "Expand", expandNode);
    return [
      h("div.row", h("b.grow", renderNodeLink(node)), progress, expandButton, renderNodeActions?.(node)),
      node.source && renderCitation({ ...node, node: ["record", "text"].includes(node.kind) && node.id }),
    ];
  }

  function updateControls() {
    const { cy, legendEntries } = drawing;
    const formatNode = (node) => truncateText(node.data("item").label, 40);
    const options = [
      ["", "Choose a node or a link"],
      ...cy.nodes().map((node) => [node.id(), formatNode(node)]),
      ...cy.edges().map((edge) => [edge.id(), `${formatNode(edge.source())} — ${formatNode(edge.target())}`]),
    ];
    function onchange({ target: { value } }) {
      cy.$(":selected").unselect();
      cy.getElementById(value).select();
    }
    setChildren(elementSelector, renderSelect(options, "", { "aria-label": "Node or link", onchange }));
    setChildren(legend, legendEntries.slice(0, MAX_LEGEND_ENTRIES).map(renderLegendEntry));
  }

  /** The panel must be in the document, since Cytoscape.js measures its container. */
  function drawSubgraphs(subgraphs) {
    if (viewSignal.aborted) return;
    drawing ??= new GraphDrawing(viewport, showDetails, viewSignal);
    drawing.drawSubgraphs(subgraphs);
    updateControls();
  }

  function toggleSize() {
    sizeButton.textContent = panel.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
    drawing.fitViewport();
  }

  const sizeButton = renderButton("Enlarge", toggleSize);
  const fitButton = renderButton("Fit", () => drawing.fitViewport());
  const saveImage = async () => saveFile(await renderGraphImage(drawing), "connections.png");
  const imageButton = renderButton("Picture", saveImage, { title: "Download the picture" });
  const panel = h(
    "section.card.flush.canvas",
    { "aria-label": "Graph" },
    h("div.bar", elementSelector, tools, fitButton, sizeButton, imageButton),
    h("div.stage", viewport, details),
    legend,
  );
  return { element: panel, drawSubgraphs };
}

function renderEdgeDetails(edge) {
  const basis = renderBadge(edge.basis, edge.basis === "inferred" ? "warning" : "plain");
  const confidence = edge.basis !== "stated" && h("span.dim", `confidence ${edge.confidence.toFixed(2)}`);
  return [
    h("div.row", h("b", edge.label), basis, confidence),
    edge.note && h("p.dim", edge.note),
    renderQuotations([edge]),
  ];
}

function renderLegendEntry({ label, color, shape }) {
  const symbol = shape === "dash" ? h("span.dash") : h(`span.dot.${shape}`, { style: { background: color } });
  return h("span", { title: label }, symbol, truncateText(label, 28));
}
