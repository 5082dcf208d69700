import { downloadFile, fetchJson } from "../../lib/api.js";
import { h, joinIsolated, renderLabeled, renderLink, setChildren } from "../../lib/dom.js";
import { buildCurrentUrl, navigate } from "../../lib/router.js";
import { renderStaticTable, renderTable } from "../../lib/table.js";
import { formatCount, formatNumber, formatPercent } from "../../lib/text.js";
import { renderAsync, renderButton, renderEmptyState, renderForm } from "../../lib/widgets.js";
import { defineTableView } from "./table_page.js";

const MAX_INSPECTED_ROWS = 200;
const MAX_LISTED_VALUES = 6;
const COLUMN_WIDTH = "11rem";

export const renderCheckView = defineTableView((table, _, query) => {
  const dependencies = query.getAll("fd");
  const buildCheckUrl = (fd) => buildCurrentUrl({ fd: [...new Set(fd)], page: null });
  function renderChip(dependency) {
    const href = buildCheckUrl(dependencies.filter((other) => other !== dependency));
    return h("a.chip", { href, "aria-label": `Stop checking ${dependency}` }, h("bdi", dependency), "×");
  }
  const form = renderForm(
    "form.card.stack",
    ({ fd }) => navigate(buildCheckUrl([...dependencies, fd])),
    h(
      "div.row.options",
      h(
        "div.grow",
        renderLabeled(
          "A dependency that should hold",
          h("input", { name: "fd", placeholder: "name, born -> city", required: true }),
        ),
      ),
      h("button.primary", "Check"),
    ),
    dependencies.length > 0 && h("div.row", dependencies.map(renderChip)),
  );
  const suggestions = renderAsync(() =>
    renderSuggestions(table, (dependency) => buildCheckUrl([...dependencies, dependency])),
  );
  return [
    form,
    dependencies.length > 0 && renderViolations({ table, fd: dependencies }),
    h("h2", "Dependencies that nearly hold"),
    suggestions,
  ];
});

async function renderSuggestions(table, buildAddUrl) {
  const suggestions = await fetchJson("tables/dependencies", { table });
  const columns = [
    { title: "Dependency", render: ({ dependency }) => renderLink(buildAddUrl(dependency), dependency) },
    { title: "Holds for", width: "9rem", isNumeric: true, render: ({ holds }) => `${Math.floor(1000 * holds) / 10}%` },
    { title: "Rows tested", width: "9rem", isNumeric: true, render: ({ support }) => formatPercent(support) },
  ];
  return suggestions.length ? renderStaticTable(columns, suggestions) : h("p.dim", "None was found.");
}

function renderViolations(parameters) {
  const inspector = h("div.inspector");
  async function inspectRows(rowNumbers) {
    const { columns, rows } = await fetchJson("tables/rows", {
      table: parameters.table,
      row: rowNumbers.slice(0, MAX_INSPECTED_ROWS),
    });
    const tableColumns = ["Row", ...columns].map((title, index) => ({
      title,
      width: index ? COLUMN_WIDTH : "5rem",
      render: (cells) => cells[index],
    }));
    const tableRows = Object.entries(rows).map((entry) => entry.flat());
    const title = `${formatNumber(tableRows.length)} of the ${formatCount(rowNumbers.length, "row")} of this violation`;
    setChildren(inspector, h("h2", title), renderStaticTable(tableColumns, tableRows)).scrollIntoView({
      block: "nearest",
    });
  }
  const columns = [
    { key: "dependency", title: "Dependency", width: "25%" },
    { key: "key", title: "Rows with", width: "25%", render: ({ key }) => joinIsolated(key) },
    { key: "values", title: "Disagree on", render: renderValueCounts },
    {
      title: "Actions",
      width: "9rem",
      render: ({ rows }) =>
        renderButton(`Show ${formatCount(rows.length, "row")}`, () => inspectRows(rows), { variant: "quiet" }),
    },
  ];
  const renderRepairButton = (text, fileName, output) =>
    renderButton(text, () => downloadFile(fileName, "tables/repair", { ...parameters, output }), { variant: "quiet" });
  const violations = renderTable({
    path: "tables/violations",
    parameters,
    columns,
    nouns: ["violation", "violations"],
    pageSize: 10,
    renderTools: () => [
      renderRepairButton("Repaired copy", "repaired.csv", "table"),
      renderRepairButton("Log of repairs", "repairs.csv", "changes"),
    ],
    renderEmpty: () => renderEmptyState("No row violates these dependencies."),
  });
  return [violations, inspector];
}

function renderValueCounts({ values }) {
  const entries = Object.entries(values).toSorted((a, b) => b[1] - a[1]);
  return [
    entries
      .slice(0, MAX_LISTED_VALUES)
      .map(([value, count]) => h("div", h("bdi", value), h("span.dim", ` × ${formatNumber(count)}`))),
    entries.length > MAX_LISTED_VALUES &&
      h("small.dim", `And ${formatNumber(entries.length - MAX_LISTED_VALUES)} more`),
  ];
}
