import { downloadFile, fetchJson, postJson } from "../../lib/api.js";
import { h, renderLabeled, renderSelect, setChildren } from "../../lib/dom.js";
import { buildCurrentUrl, getViewSignal, navigate, saveViewState } from "../../lib/router.js";
import { renderStaticTable } from "../../lib/table.js";
import { formatCount } from "../../lib/text.js";
import { renderAsync, renderButton, renderEmptyState, renderForm, renderWarning } from "../../lib/widgets.js";
import { defineTableView } from "./table_page.js";

const GOALS = ["statistics", "classification", "regression", "clustering"];
const CHANGE_COLUMNS = [
  { key: "row", title: "Row", width: "5rem", isNumeric: true },
  { key: "column", title: "Column" },
  { key: "old", title: "Was" },
  { key: "new", title: "Becomes" },
  { key: "reason", title: "Reason", width: "35%" },
];

export const renderPrepareView = defineTableView(async (table, columns, query) => {
  const request = {
    table,
    goal: query.get("goal") ?? GOALS[0],
    target: query.get("target"),
    algorithm: query.get("algorithm"),
  };
  const algorithms = await fetchJson("tables/algorithms");
  const form = renderForm(
    "form.card.row.options",
    (values) => navigate(buildCurrentUrl(values)),
    renderLabeled("Analysis", renderSelect(GOALS, request.goal, { name: "goal" })),
    renderLabeled("Column to predict", renderSelect([["", "None"], ...columns], request.target, { name: "target" })),
    renderLabeled("Algorithm", renderSelect([["", "Any"], ...algorithms], request.algorithm, { name: "algorithm" })),
    h("button.plain", "Get advice"),
  );
  return [form, renderAsync(() => renderAdvice(request))];
});

async function renderAdvice(request) {
  const steps = await fetchJson("tables/advice", request);
  if (!steps.length) return renderEmptyState("This table needs no preparation for that analysis.");
  const savedChoices = history.state?.choices?.length === steps.length && history.state.choices;
  const choices = savedChoices || steps.map(({ accept, method }) => ({ accept, method }));
  const resultContainer = h("div");
  function updateChoice(index, changes) {
    Object.assign(choices[index], changes);
    saveViewState({ choices });
    setChildren(resultContainer);
  }
  function renderAcceptCheckbox({ action, column, index }) {
    const onchange = ({ target }) => updateChoice(index, { accept: target.checked });
    return h("input", {
      type: "checkbox",
      checked: choices[index].accept,
      "aria-label": `Apply ${action} ${column}`,
      onchange,
    });
  }
  function renderMethodSelect({ action, column, methods, index }) {
    const onchange = ({ target }) => updateChoice(index, { method: target.value });
    return (
      methods.length > 0 &&
      renderSelect(methods, choices[index].method, { "aria-label": `Method of ${action} ${column}`, onchange })
    );
  }
  const columns = [
    { title: "Apply", width: "4.5rem", render: renderAcceptCheckbox },
    { key: "action", title: "Step", width: "15%" },
    { title: "Column", width: "18%", render: ({ column }) => column || h("span.dim", "All") },
    { title: "Method", width: "8.5rem", render: renderMethodSelect },
    { key: "reason", title: "Reason" },
  ];
  const body = { ...request, choices };
  const applySteps = async () =>
    setChildren(
      resultContainer,
      renderResult(await postJson("tables/prepare", body, getViewSignal()), body),
    ).firstChild.scrollIntoView({ block: "center" });
  const savePipeline = () => downloadFile("pipeline.toml", "tables/prepare", { output: "pipeline" }, body);
  const rows = steps.map((step, index) => ({ ...step, index }));
  return [
    renderStaticTable(columns, rows),
    h(
      "div.row.actions",
      renderButton("Apply to a copy", applySteps, { variant: "primary" }),
      renderButton("Download the pipeline", savePipeline),
    ),
    resultContainer,
  ];
}

function renderResult({ row_count, change_count, changes, notes }, body) {
  const renderDownloadButton = (text, fileName, output) =>
    renderButton(text, () => downloadFile(fileName, "tables/prepare", { output }, body));
  return [
    h(
      "div.row.spread",
      h("h2", `${formatCount(change_count, "change")}; the copy has ${formatCount(row_count, "row")}`),
      h(
        "div.row",
        renderDownloadButton("Download the copy", "prepared.csv", "table"),
        renderDownloadButton("Download the changes", "changes.csv", "changes"),
      ),
    ),
    notes.map((note) => renderWarning(note)),
    changes.length > 0 && renderStaticTable(CHANGE_COLUMNS, changes),
    changes.length < change_count && h("p.dim", `The first ${changes.length} changes are shown.`),
  ];
}
