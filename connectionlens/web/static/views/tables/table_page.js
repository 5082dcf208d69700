// What the table pages share: the form that opens a table, and the heading with its tabs.

import { fetchJson, uploadFile } from "../../lib/api.js";
import { h, renderLabeled, renderLink, renderSelect } from "../../lib/dom.js";
import { buildUrl, navigate } from "../../lib/router.js";
import { formatCount, getDirectory, getFileName } from "../../lib/text.js";
import { renderCard, renderForm, renderHeading, renderTabs } from "../../lib/widgets.js";

const MAX_LISTED_SOURCES = 1000;
const TABS = {
  "/tables/profile": "Profile",
  "/tables/prepare": "Prepare",
  "/tables/link": "Link",
  "/tables/check": "Check",
};

export async function renderTablesView() {
  const openTable = (table) => navigate(buildUrl("/tables/profile", { table }));
  return [
    renderHeading("Tables", "Profile a table, prepare it for an analysis, link its rows, or check it."),
    await renderTableForms(openTable),
  ];
}

/** Render the forms that upload a table or select a loaded source. `onOpen` receives the table's reference. */
export async function renderTableForms(onOpen) {
  const { rows } = await fetchJson("sources", { sort: "source", limit: MAX_LISTED_SOURCES });
  const formatOption = (source) => [getFileName(source), getDirectory(source)].filter(Boolean).join(" — ");
  const sourceOptions = rows.filter((row) => row.nodes).map(({ source }) => [source, formatOption(source)]);
  const fileForm = renderForm(
    "form.stack",
    async ({ file, sheet }) => onOpen(await uploadFile("tables", { name: file.name, sheet }, file)),
    renderLabeled(
      "A spreadsheet, CSV or JSON file of up to 200 MB. It is not added to the graph.",
      h("input", { name: "file", type: "file", required: true }),
    ),
    renderLabeled("Sheet", h("input", { name: "sheet", placeholder: "Only if the file has several" })),
    h("button.primary", "Open this file"),
  );
  const sourceForm = renderForm(
    "form.stack",
    ({ source, path }) => onOpen(path ? `${source}#${path}` : source),
    renderLabeled("Loaded source", renderSelect(sourceOptions, undefined, { name: "source" })),
    renderLabeled("Path of the records", h("input", { name: "path", placeholder: "By default the most numerous" })),
    h("button.primary", "Open these records"),
  );
  return h(
    "div.columns",
    renderCard("Use a file", fileForm),
    sourceOptions.length > 0 && renderCard("Or use loaded records", sourceForm),
  );
}

/** Return a view that renders the table's heading, then `renderContent(table, columns, query)`. */
export const defineTableView = (renderContent) => async (query) => {
  const table = query.get("table");
  const { name, columns, row_count, notes } = await fetchJson("tables/rows", { table });
  const tabs = Object.fromEntries(Object.entries(TABS).map(([path, label]) => [buildUrl(path, { table }), label]));
  const size = `${formatCount(row_count, "row")}, ${formatCount(columns.length, "column")}. `;
  return [
    renderHeading(
      name,
      [size, renderLink("/tables", "Open another table")],
      renderTabs("Table", tabs, buildUrl(location.pathname, { table })),
    ),
    notes.map((note) => h("p.dim.table-note", note)),
    await renderContent(table, columns, query),
  ];
};
