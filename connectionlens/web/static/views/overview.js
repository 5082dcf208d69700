import { downloadFile, fetchJson } from "../lib/api.js";
import { h, renderLink, renderSelect } from "../lib/dom.js";
import { renderDropZone } from "../lib/drop_zone.js";
import { onGraphChange } from "../lib/events.js";
import { buildUrl, refreshView } from "../lib/router.js";
import { formatDuration, formatNumber, formatPercent, shortenFieldPath } from "../lib/text.js";
import { renderAsync, renderButton, renderCard, renderHeading } from "../lib/widgets.js";

const MAX_BARS = 8;
const EXPORT_FORMATS = {
  graphml: { label: "GraphML", fileName: "graph.graphml" },
  gexf: { label: "GEXF, for Gephi", fileName: "graph.gexf" },
  csv: { label: "CSV", fileName: "graph.zip" },
  nquads: { label: "RDF N-Quads", fileName: "graph.nq" },
  ftm: { label: "FollowTheMoney, for Aleph", fileName: "graph.ftm.jsonl" },
};

export async function renderOverviewView() {
  onGraphChange(refreshView);
  const overview = await fetchJson("overview");
  if (!overview.sources) {
    const description =
      "Add documents of any format. ConnectionLens finds the names in them, and shows how those are connected.";
    return [renderHeading("Start an investigation", description), renderDropZone()];
  }
  const stats = fetchJson("stats");
  const renderCount = (key) => renderAsync(async () => formatNumber((await stats)[key]));
  return [
    renderHeading("Overview", null, renderExportControls()),
    h(
      "div.statistics",
      renderStatistic("Sources", formatNumber(overview.sources), "/sources"),
      renderStatistic("Entities", formatNumber(overview.entities), "/entities"),
      renderStatistic("Distinct nulls", renderCount("nulls"), "/review/nulls"),
      renderStatistic("Distinct values", renderCount("values")),
      renderStatistic("Nodes", renderCount("nodes")),
      renderStatistic("Edges", renderCount("edges")),
    ),
    h(
      "div.columns",
      renderCard("Entities by type", renderTypeChart(overview.entities_by_type)),
      renderCard("Nulls by field", renderAsync(renderNullChart)),
      renderCard("Time of the last build, by stage", renderStageChart(overview.seconds)),
    ),
  ];
}

const renderStatistic = (label, count, href) => h(href ? "a.card" : "div.card", { href }, h("strong", count), label);

function renderExportControls() {
  const options = Object.entries(EXPORT_FORMATS).map(([format, { label }]) => [format, label]);
  const formatSelect = renderSelect(options, "graphml", { "aria-label": "Format" });
  const exportGraph = (to) => downloadFile(EXPORT_FORMATS[to].fileName, "export", { to });
  return [formatSelect, renderButton("Export the graph", () => exportGraph(formatSelect.value))];
}

/** Render the largest of `rows`, each `{ label, value, text, href, kind, title }`, in descending order. */
function renderBarChart(rows, emptyText) {
  const topRows = rows
    .filter((row) => row.value > 0)
    .toSorted((a, b) => b.value - a.value)
    .slice(0, MAX_BARS);
  const renderBar = ({ label, value, text, href, kind, title }) =>
    h(
      "li",
      h("span.label", { title }, href ? renderLink(href, label) : label),
      h("span.dim", text),
      h("span.track", h("span", { "data-kind": kind, style: { width: `${(100 * value) / topRows[0].value}%` } })),
    );
  return topRows.length ? h("ul.bars", topRows.map(renderBar)) : h("p.dim", emptyText);
}

function renderTypeChart(countsByType) {
  const rows = Object.entries(countsByType).map(([kind, value]) => ({
    label: kind,
    kind,
    value,
    text: formatNumber(value),
    href: buildUrl("/entities", { filter: `type=${kind}` }),
  }));
  return renderBarChart(rows, "No name has been found yet.");
}

async function renderNullChart() {
  const fields = await fetchJson("nulls/fields", { sort: "-nulls", limit: MAX_BARS });
  const rows = fields.rows.map(({ field, nulls, null_share }) => ({
    label: shortenFieldPath(field),
    title: field,
    value: nulls,
    text: `${formatNumber(nulls)} (${formatPercent(null_share)})`,
    href: buildUrl("/review/nulls", { field }),
  }));
  return renderBarChart(rows, "No value was classified as null.");
}

function renderStageChart({ total, ...secondsByStage }) {
  const rows = Object.entries(secondsByStage).map(([label, value]) => ({ label, value, text: formatDuration(value) }));
  return [
    renderBarChart(rows, "No build has been timed."),
    total && h("p.dim", `${formatDuration(total)} in all. Some stages overlap.`),
  ];
}
