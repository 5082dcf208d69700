import { fetchJson } from "../lib/api.js";
import { renderNoResult } from "../lib/completeness.js";
import { h, renderLabeled, renderSelect } from "../lib/dom.js";
import { ENTITY_TYPES, renderCitation, renderEntityNode } from "../lib/evidence.js";
import { buildUrl, navigate } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { formatCount, markExcerpt } from "../lib/text.js";
import { renderEmptyState, renderForm, renderHeading } from "../lib/widgets.js";

const SIDES = { left: "First source", right: "Second source" };

export async function renderOverlapView(query) {
  const parameters = { left: query.get("left"), right: query.get("right"), type: query.get("type") };
  const paths = await fetchJson("source-paths");
  const renderInput = ([name, label]) =>
    h(
      "div.grow",
      renderLabeled(
        label,
        h("input", {
          name,
          value: parameters[name],
          list: "source-paths",
          placeholder: "A file, a folder or *.pdf",
          required: true,
          autocomplete: "off",
        }),
      ),
    );
  const pathOptions = paths.map((path) => new Option("", path));
  const form = renderForm(
    "form.card.row.options",
    (sources) => navigate(buildUrl("/overlap", sources)),
    Object.entries(SIDES).map(renderInput),
    h("datalist", { id: "source-paths" }, pathOptions),
    renderLabeled(
      "Type",
      renderSelect([["", "People and organizations"], ...ENTITY_TYPES], parameters.type, { name: "type" }),
    ),
    h("button.primary", "Compare"),
  );
  const heading = renderHeading("Overlap", "Who is named in both of two sources or folders, with a passage from each.");
  if (!parameters.left || !parameters.right) return [heading, form, renderEmptyState("Choose two sources.")];
  const columns = [
    { key: "name", entityKey: "id", title: "Name", width: "22%", render: renderEntityNode },
    ...Object.entries(SIDES).map(([side, title]) => ({ key: side, title, render: (row) => renderEvidence(row, side) })),
  ];
  const renderEmpty = () => renderNoResult("No entity is named in both.");
  return [
    heading,
    form,
    renderTable({ path: "overlap", parameters, columns, nouns: ["entity", "entities"], renderEmpty }),
  ];
}

function renderEvidence(row, side) {
  const [source, location, node, mentionCount] = ["source", "location", "node", "mentions"].map(
    (key) => row[`${side}_${key}`],
  );
  return [
    h("div.passage.clamped", { title: row[side] }, markExcerpt(row[side], row.name)),
    renderCitation({ source, location, node }, { quote: row[side] }),
    mentionCount > 1 && h("small.dim", formatCount(mentionCount, "mention")),
  ];
}
