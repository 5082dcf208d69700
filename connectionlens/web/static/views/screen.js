import { uploadFile } from "../lib/api.js";
import { checkCompleteness } from "../lib/completeness.js";
import { h, renderLabeled, renderLink } from "../lib/dom.js";
import { renderMatchLink } from "../lib/evidence.js";
import { buildUrl, navigate, saveViewState } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { formatNumber } from "../lib/text.js";
import { renderCard, renderForm, renderHeading } from "../lib/widgets.js";
import { renderWatchButton } from "./watchlists.js";

const renderMentionCount = ({ mentions }) => (mentions ? formatNumber(mentions) : null);

export function renderScreenView(query) {
  if (query.has("list")) return renderResults(query.get("list"));
  return [renderHeading("Screen a list", "Find which names of a list stand in the sources."), renderListForms()];
}

async function renderResults(listId) {
  const noMatchText = (await checkCompleteness()) ? "No match" : "None so far: the graph is incomplete";
  const renderMatch = ({ id, type, match }) =>
    match ? renderMatchLink({ id, type, match }) : h("span.dim", noMatchText);
  const columns = [
    { key: "row", title: "Row", width: "5rem", isNumeric: true },
    { key: "name", title: "Name in the list" },
    { key: "match", title: "Match", render: renderMatch },
    {
      key: "score",
      title: "Score",
      width: "5.5rem",
      isNumeric: true,
      render: (row) => row.match && row.score.toFixed(2),
    },
    { key: "reason", title: "Reason" },
    { key: "mentions", title: "Mentions", width: "7rem", isNumeric: true, render: renderMentionCount },
  ];
  return [
    renderHeading(
      "Screening results",
      "A matching name is a lead: it may be someone else's.",
      renderLink("/screen", "Screen another list"),
      renderWatchButton(listId),
    ),
    renderTable({ path: `lists/${encodeURIComponent(listId)}`, columns, nouns: ["row", "rows"] }),
  ];
}

function renderListForms() {
  async function screenFile(file, column) {
    const listId = await uploadFile("lists", { name: file.name, column }, file);
    navigate(buildUrl("/screen", { list: listId }));
  }
  function screenPastedNames({ names }) {
    saveViewState({ names });
    return screenFile(new File([names], "names.txt"));
  }
  const pasteForm = renderForm(
    "form.stack",
    screenPastedNames,
    renderLabeled(
      "One name a line",
      h("textarea", { name: "names", rows: 9, spellcheck: "false", required: true }, history.state?.names),
    ),
    h("button.primary", "Screen these names"),
  );
  const fileForm = renderForm(
    "form.stack",
    ({ file, column }) => screenFile(file, column),
    renderLabeled(
      "A spreadsheet, CSV or text file of up to 50 MB. It is not added to the graph.",
      h("input", { name: "file", type: "file", required: true }),
    ),
    renderLabeled(
      "Column that holds the names (--column)",
      h("input", { name: "column", placeholder: "Only if the headings leave a doubt" }),
    ),
    h("button.primary", "Screen this file"),
  );
  return h("div.columns", renderCard("Paste names", pasteForm), renderCard("Or use a file", fileForm));
}
