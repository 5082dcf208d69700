// Graph drawing with Cytoscape.js. Entities are colored by type, records and edges by source.

import cytoscape from "../vendor/cytoscape.min.js";
import { getFileName, truncateText } from "./text.js";

const SOURCE_COLORS = ["#6b7f99", "#a5668b", "#4f9a94", "#b39038", "#7d6bb3", "#8a9a46", "#b5705a", "#4a90b8"];
const [COLUMN_SPACING, ROW_SPACING] = [185, 135];
/** Above this node count, labels are too small to read when the whole graph is in view. */
const MAX_LEGIBLE_NODES = 12;
const DETAILS_PANEL_HEIGHT = 90;
const MAX_FIT_ZOOM = 1.15;

export const getThemeColor = (name) => getComputedStyle(document.body).getPropertyValue(`--${name.replace(" ", "-")}`);

const LABEL_STYLE = {
  label: "data(label)",
  "font-family": "Helvetica, Arial, sans-serif",
  "text-background-color": "#fff",
  "text-background-opacity": 0.85,
  "text-background-padding": 1,
};

const buildStylesheet = () => [
  {
    selector: "node",
    style: {
      ...LABEL_STYLE,
      width: 26,
      height: 26,
      color: getThemeColor("foreground"),
      "background-color": "data(color)",
      "font-size": 13,
      "text-valign": "bottom",
      "text-margin-y": 5,
      "text-wrap": "wrap",
      "text-max-width": 140,
    },
  },
  {
    selector: "node[kind='record']",
    style: { shape: "round-rectangle", width: 18, height: 22, "font-size": 11, color: getThemeColor("dim") },
  },
  { selector: "node[kind='shared value'], node[kind='text']", style: { shape: "diamond" } },
  { selector: "node.row-end", style: { "text-valign": "top", "text-margin-y": -5 } },
  { selector: "node[?isTerminal]", style: { width: 34, height: 34, "font-weight": "bold" } },
  {
    selector: "edge",
    style: {
      ...LABEL_STYLE,
      width: 2.5,
      color: getThemeColor("dim"),
      "line-color": "data(color)",
      "curve-style": "bezier",
      "font-size": 10,
      "text-events": "yes",
    },
  },
  { selector: "edge[basis='inferred']", style: { "line-style": "dashed" } },
  {
    selector: ":selected",
    style: { "underlay-color": getThemeColor("accent"), "underlay-opacity": 0.22, "underlay-padding": 7 },
  },
];

const buildEdgeId = (edge) => JSON.stringify([edge.from_, edge.to, edge.label, edge.node]);

function formatNodeLabel({ kind, label, source }) {
  if (kind !== "record" || !source) return truncateText(label, 56);
  return [...new Set([truncateText(getFileName(source), 26), truncateText(label, 26)])].join("\n");
}

export class GraphDrawing {
  #colorsBySource = new Map();

  /** `onSelect` receives the selected element, or undefined. Aborting `signal` destroys the drawing. */
  constructor(container, onSelect, signal) {
    this.cy = cytoscape({ container, style: buildStylesheet(), minZoom: 0.15, maxZoom: 3, boxSelectionEnabled: false });
    this.cy.on("select unselect", () => onSelect(this.cy.$(":selected")[0]));
    signal.addEventListener("abort", () => this.cy.destroy());
  }

  /** Replace the drawing with the union of `subgraphs`, each `{ nodes, edges, matches }`. */
  drawSubgraphs(subgraphs) {
    this.cy.elements().unselect().remove();
    const terminalIds = new Set(subgraphs.flatMap((subgraph) => subgraph.matches));
    subgraphs.forEach((subgraph) => this.#addElements(subgraph, terminalIds));
    // Lay a path out in rows of alternating direction.
    const allNodes = this.cy.nodes();
    const root = allNodes.filter((node) => node.degree() < 2)[0] ?? allNodes[0];
    const nodes = this.cy.elements().depthFirstSearch({ root }).path.nodes().union(allNodes);
    const columnCount = Math.max(3, Math.round(Math.sqrt(nodes.length)));
    nodes.positions((_, index) => {
      const [row, column] = [Math.floor(index / columnCount), index % columnCount];
      return { x: COLUMN_SPACING * (row % 2 ? columnCount - 1 - column : column), y: ROW_SPACING * row };
    });
    const isPath = nodes.maxDegree() <= 2 && this.cy.elements().components().length === 1;
    if (subgraphs.length > 1 || !isPath) this.#runForceLayout();
    else nodes.filter((_, index) => index % columnCount === columnCount - 1).addClass("row-end");
    this.fitViewport();
  }

  /** Add `neighbors`, which is `{ nodes, edges }`, in a circle around the node `center`. */
  addNeighbors(center, neighbors) {
    const addedNodes = this.#addElements(neighbors, new Set());
    const { x, y } = center.position();
    addedNodes.positions((_, index) => {
      const angle = (2 * Math.PI * (index + 0.3)) / addedNodes.length;
      return { x: x + ROW_SPACING * Math.cos(angle), y: y + ROW_SPACING * Math.sin(angle) };
    });
    if (addedNodes.length) this.#runForceLayout();
    this.fitViewport(this.cy.nodes().length > MAX_LEGIBLE_NODES ? center.closedNeighborhood() : undefined);
    // Zoom out so that the details panel, at the bottom, covers no added node.
    const level = this.cy.zoom() * (1 - DETAILS_PANEL_HEIGHT / this.cy.height());
    this.cy.zoom({ level, renderedPosition: { x: this.cy.width() / 2, y: 0 } });
  }

  /** The `{ label, color, shape }` of each node kind, source and line style in the drawing. */
  get legendEntries() {
    const kinds = new Set(this.cy.nodes().map((node) => node.data("kind")));
    const sources = new Set(this.cy.elements().map((element) => element.data("item").source));
    kinds.delete("record");
    const entries = [...kinds].map((kind) => ({ label: kind, color: getThemeColor(kind), shape: "circle" }));
    for (const [source, color] of this.#colorsBySource) {
      if (sources.has(source)) entries.push({ label: getFileName(source), color, shape: "square" });
    }
    if (this.cy.edges("[basis='inferred']").length)
      entries.unshift({ label: "inferred link", color: getThemeColor("dim"), shape: "dash" });
    return entries;
  }

  fitViewport(elements = this.cy.elements()) {
    this.cy.resize().fit(elements, 24);
    if (this.cy.zoom() > MAX_FIT_ZOOM) this.cy.zoom(MAX_FIT_ZOOM).center(elements);
  }

  #runForceLayout() {
    const forces = { idealEdgeLength: 50, nodeRepulsion: 6000, nodeOverlap: 20, nodeDimensionsIncludeLabels: true };
    // CoSE leaves more space above a label than beside it, so run it on transposed coordinates.
    const transpose = () => this.cy.nodes().positions((node) => ({ x: node.position("y"), y: node.position("x") }));
    transpose();
    this.cy.layout({ name: "cose", animate: false, fit: false, ...forces }).run();
    transpose();
  }

  /** Add the elements that are not drawn yet, except edges with a missing endpoint. Return the added nodes. */
  #addElements({ nodes, edges }, terminalIds) {
    const isDrawn = (id) => this.cy.getElementById(id).nonempty();
    const addedNodes = this.cy.collection();
    for (const node of nodes) {
      const color =
        node.kind === "record" && node.source ? this.#getSourceColor(node.source) : getThemeColor(node.kind);
      const data = { id: node.id, kind: node.kind, label: formatNodeLabel(node), color, item: node };
      if (!isDrawn(node.id)) addedNodes.merge(this.cy.add({ data: { ...data, isTerminal: terminalIds.has(node.id) } }));
    }
    for (const edge of edges) {
      const color = edge.source ? this.#getSourceColor(edge.source) : getThemeColor("dim");
      const data = { id: buildEdgeId(edge), source: edge.from_, target: edge.to, basis: edge.basis, color, item: edge };
      if (!isDrawn(data.id) && isDrawn(edge.from_) && isDrawn(edge.to))
        this.cy.add({ data: { ...data, label: truncateText(edge.label, 22) } });
    }
    return addedNodes;
  }

  #getSourceColor(source) {
    if (!this.#colorsBySource.has(source))
      this.#colorsBySource.set(source, SOURCE_COLORS[this.#colorsBySource.size % SOURCE_COLORS.length]);
    return this.#colorsBySource.get(source);
  }
}
