// Draws the collections that keys join, with one diagram per connected component.

import cytoscape from "../vendor/cytoscape.min.js";
import { h } from "../lib/dom.js";
import { getThemeColor } from "../lib/graph.js";
import { getViewSignal } from "../lib/router.js";
import { formatCount, getFileName, shortenFieldPath, truncateText } from "../lib/text.js";

const MAX_DIAGRAMS = 24;
const MAX_NODES_PER_ROW = 7;
const MAX_LABEL_LENGTH = 20;
const [COLUMN_SPACING, ROW_SPACING, MARGIN] = [170, 105, 24];

const buildCollectionId = (source, name) => JSON.stringify([source, name]);

export function renderDiagrams(collections, keys) {
  const edges = keys.map((key) => ({
    source: buildCollectionId(key.source, key.collection),
    target: buildCollectionId(key.target_source, key.target_collection),
    label: truncateText(getFileName(key.field), MAX_LABEL_LENGTH),
    status: key.status,
  }));
  const recordCounts = new Map(
    collections.map(({ source, name, records }) => [buildCollectionId(source, name), records]),
  );
  const nodes = [...new Set(edges.flatMap(({ source, target }) => [source, target]))].map((id) => {
    const [source, name] = JSON.parse(id);
    const lines = [shortenFieldPath(name), getFileName(source), formatCount(recordCounts.get(id) ?? 0, "record")];
    return { id, label: lines.map((line) => truncateText(line, MAX_LABEL_LENGTH)).join("\n") };
  });
  const graph = cytoscape({ headless: true, elements: [...nodes, ...edges].map((data) => ({ data })) });
  const components = graph
    .elements()
    .components()
    .toSorted((a, b) => b.length - a.length);
  const legend = h(
    "div.legend",
    h("span", h("span.dash"), "discovered, not confirmed"),
    h("span", "An arrow points at the referenced records."),
    components.length > MAX_DIAGRAMS &&
      h("span", `The ${MAX_DIAGRAMS} largest groups of ${components.length} are drawn.`),
  );
  const diagrams = components.slice(0, MAX_DIAGRAMS).map(renderComponent);
  return h("section.card", { "aria-label": "Diagram" }, h("div.schema-diagrams", diagrams), legend);
}

/** Group the nodes by breadth-first depth from the node with the most keys, and wrap long rows. */
function computeRows(component) {
  const root = component.nodes().max((node) => node.degree()).ele;
  const levels = [];
  component.breadthFirstSearch({
    root,
    visit: (node, edge, parent, index, depth) => void (levels[depth] ??= []).push(node),
  });
  return levels.flatMap((level) =>
    Object.values(Object.groupBy(level, (_, index) => Math.floor(index / MAX_NODES_PER_ROW))),
  );
}

function renderComponent(component) {
  const rows = computeRows(component);
  const nodes = rows.flatMap((row, rowIndex) =>
    row.map((node, index) => ({
      data: node.data(),
      position: { x: COLUMN_SPACING * (index - (row.length - 1) / 2), y: ROW_SPACING * rowIndex },
    })),
  );
  const elements = [...nodes, ...component.edges().map((edge) => ({ data: edge.data() }))];
  const width = COLUMN_SPACING * Math.max(...rows.map((row) => row.length)) + 4 * MARGIN;
  const [container, viewSignal] = [h("div.drawing"), getViewSignal()];
  requestAnimationFrame(() => {
    if (viewSignal.aborted) return;
    const layout = { name: "preset", padding: MARGIN / 2 };
    const cy = cytoscape({
      container,
      elements,
      layout,
      style: buildDiagramStyle(),
      maxZoom: 1,
      userZoomingEnabled: false,
    });
    viewSignal.addEventListener("abort", () => cy.destroy());
  });
  return h("div", { style: { width: `${width}px`, aspectRatio: width / (ROW_SPACING * rows.length) } }, container);
}

const buildDiagramStyle = () => [
  {
    selector: "node",
    style: {
      label: "data(label)",
      shape: "round-rectangle",
      width: 140,
      height: 50,
      color: getThemeColor("foreground"),
      "background-color": "#e7f0fb",
      "border-color": getThemeColor("accent"),
      "border-width": 1,
      "font-size": 12,
      "text-valign": "center",
      "text-wrap": "wrap",
    },
  },
  {
    selector: "edge",
    style: {
      label: "data(label)",
      width: 1.5,
      color: getThemeColor("dim"),
      "curve-style": "bezier",
      "font-size": 11,
      "line-color": getThemeColor("record"),
      "target-arrow-color": getThemeColor("record"),
      "target-arrow-shape": "triangle",
      "text-background-color": "#fff",
      "text-background-opacity": 0.9,
    },
  },
  {
    selector: "edge:loop",
    style: { "control-point-step-size": 60, "loop-direction": "90deg", "loop-sweep": "-20deg", "text-margin-x": 32 },
  },
  { selector: "edge[status='discovered']", style: { "line-style": "dashed" } },
];
