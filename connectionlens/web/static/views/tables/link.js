import { downloadFile, fetchJson, postJson } from "../../lib/api.js";
import { h, renderLabeled, renderLink, renderSelect, setChildren } from "../../lib/dom.js";
import { postDecision } from "../../lib/review_actions.js";
import { buildCurrentUrl, buildUrl, getViewSignal, navigate, saveViewState } from "../../lib/router.js";
import { renderPager } from "../../lib/table.js";
import { formatCount, formatPercent } from "../../lib/text.js";
import { renderAsync, renderButton, renderWarning, showDialog, showToast } from "../../lib/widgets.js";
import { defineTableView, renderTableForms } from "./table_page.js";

const PAGE_SIZE = 10;

export const renderLinkView = defineTableView(async (table, columns, query) => {
  const request = { table, other: query.get("other"), id: query.get("id"), labels: history.state?.labels ?? [] };
  const otherTable = request.other && (await fetchJson("tables/rows", { table: request.other }));
  const onchange = ({ target }) => navigate(buildCurrentUrl({ id: target.value }));
  const scope = otherTable
    ? h(
        "p.grow",
        "Matching rows of ",
        h("b", otherTable.name),
        ". ",
        renderLink(buildCurrentUrl({ other: null }), "Find duplicates instead"),
      )
    : h("p.grow", "Finding duplicates in this table.");
  const tableForms = await renderTableForms((other) => navigate(buildCurrentUrl({ other })));
  return [
    h(
      "div.card.stack",
      h(
        "div.row",
        scope,
        renderLabeled("Rows are named by", renderSelect([["", "Detect"], ...columns], request.id, { onchange })),
      ),
      h("details", h("summary.dim", "Match with another table"), tableForms),
    ),
    renderLinkage(request, columns),
  ];
});

/** Labels are collected in `request.labels`, and take effect when the user links again. */
function renderLinkage(request, columns) {
  const container = h("div");
  const labelStatus = h("span.dim.grow", { role: "status" });
  let appliedRequest;

  function setLabel({ left, right }, is_match) {
    const otherLabels = request.labels.filter((label) => label.left !== left || label.right !== right);
    request.labels = is_match === undefined ? otherLabels : [...otherLabels, { left, right, is_match }];
    saveViewState({ labels: request.labels });
    updateLabelStatus();
  }

  function updateLabelStatus() {
    const matchCount = request.labels.filter((label) => label.is_match).length;
    labelStatus.textContent = `Labelled: ${matchCount} the same, ${request.labels.length - matchCount} different.`;
  }

  function renderPair(pair) {
    const getLabel = () =>
      request.labels.find(({ left, right }) => left === pair.left && right === pair.right)?.is_match;
    const buttons = [true, false].map((isMatch) =>
      renderButton(isMatch ? "The same" : "Different", () => {
        setLabel(pair, getLabel() === isMatch ? undefined : isMatch);
        updateButtons();
      }),
    );
    const updateButtons = () =>
      buttons.forEach((button, index) => (button.ariaPressed = String(getLabel() === (index === 0))));
    updateButtons();
    const title = h(
      "b.grow",
      h("bdi", pair.left),
      " and ",
      h("bdi", pair.right),
      h("span.dim", ` · ${formatPercent(pair.probability)}`),
    );
    const rows = pair.columns
      .toSorted((a, b) => columns.indexOf(a.column) - columns.indexOf(b.column))
      .map(({ column, left, right, agreement }) =>
        h(left === right ? "tr" : "tr.differs", { title: agreement }, h("th", column), h("td", left), h("td", right)),
      );
    return h("li.card.flush", h("div.bar", title, buttons), h("table.comparison", h("tbody", rows)));
  }

  async function renderPage(page) {
    const path = buildUrl("tables/link", { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE });
    const { total, cluster_count, compared_columns, is_loaded, notes, pairs, questions } = await postJson(
      path,
      appliedRequest,
      getViewSignal(),
    );
    const renderDownloadButton = (text, output) =>
      renderButton(text, () => downloadFile(`${output}.csv`, `tables/link/${output}`, {}, appliedRequest));
    return [
      notes.map((note) => renderWarning(note)),
      h(
        "div.halves",
        h(
          "section",
          h(
            "div.row.spread",
            h("h2", `${formatCount(total, "pair")} in ${formatCount(cluster_count, "cluster")}`),
            h("div.row", renderPager(page, PAGE_SIZE, total, showPage)),
          ),
          h(
            "div.row.actions",
            renderDownloadButton("Download the pairs", "pairs"),
            renderDownloadButton("Download the merged table", "merged"),
            is_loaded &&
              total > 0 && [
                renderButton("Send to Review", proposeLinks),
                renderButton("Merge in the graph", () => mergeLinks(total)),
              ],
          ),
          h("ol.matches", pairs.map(renderPair)),
          h("p.dim", `Compared: ${compared_columns.join(", ") || "no column"}.`),
        ),
        h(
          "section",
          h("h2", "Most worth labelling"),
          questions.length ? h("ol.questions", questions.map(renderPair)) : h("p.dim", "No pair is in doubt."),
        ),
      ),
    ];
  }

  async function proposeLinks() {
    const pairCount = await postJson("tables/link-proposals", appliedRequest);
    showToast(
      h("span", `${formatCount(pairCount, "pair")} of entities added to `, renderLink("/review", "Review"), "."),
    );
  }

  async function mergeLinks(pairCount) {
    const consequence = h(
      "p",
      "The entities that each pair names become one. This is one decision, which you can undo.",
    );
    if (await showDialog(`Merge ${formatCount(pairCount, "pair")}?`, consequence, "Merge"))
      await postDecision("tables/link-merge", appliedRequest);
  }

  function showPage(page) {
    const content = renderAsync(() => renderPage(page));
    setChildren(container, content);
  }

  function applyLabels() {
    appliedRequest = { ...request };
    showPage(1);
  }

  updateLabelStatus();
  applyLabels();
  const downloadLabels = () => downloadFile("labels.csv", "tables/link/labels", {}, request);
  const toolbar = h(
    "div.row.actions",
    labelStatus,
    renderButton("Download the labels", downloadLabels),
    renderButton("Link again with the labels", applyLabels, { variant: "primary" }),
  );
  return [toolbar, container];
}
