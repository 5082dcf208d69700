import { downloadFile, fetchJson, postJson, sendDelete } from "../lib/api.js";
import { buildCaseUrl } from "../lib/case_actions.js";
import { renderChain } from "../lib/chain.js";
import { h, renderLabeled, renderLink } from "../lib/dom.js";
import { onGraphChange } from "../lib/events.js";
import { renderNodeLink, renderQuotations } from "../lib/evidence.js";
import { createGraphPanel } from "../lib/graph_panel.js";
import { navigate, refreshView } from "../lib/router.js";
import { renderStaticTable } from "../lib/table.js";
import { formatCount, formatTimestamp } from "../lib/text.js";
import {
  confirmRemoval,
  renderButton,
  renderEmptyState,
  renderHeading,
  renderWarning,
  showDialog,
} from "../lib/widgets.js";

const SOURCE_NOTICES = {
  superseded: "A file that this item quotes has changed since. The quotations are from its earlier version.",
  removed: "A source of this item has been removed, and what it quoted from there is erased.",
};
const VERDICT_LABELS = { verified: "Verified", false: "False" };
const CASE_COLUMNS = [
  { title: "Case", render: (row) => renderLink(buildCaseUrl(row.case), h("bdi", row.case)) },
  { key: "items", title: "Items", width: "7rem", isNumeric: true },
  { key: "notes", title: "Notes", width: "7rem", isNumeric: true },
  { title: "Created", width: "12rem", isNumeric: true, render: (row) => formatTimestamp(row.created) },
];

export const renderCasesView = (query) => (query.has("name") ? renderCase(query.get("name")) : renderCaseList());

async function renderCaseList() {
  const cases = await fetchJson("cases");
  const hint = "Press “Add to a case” on an answer of Connect, on an entity or on a record.";
  return [
    renderHeading("Cases", "Your findings, with notes and a verdict on each step."),
    cases.length ? renderStaticTable(CASE_COLUMNS, cases) : renderEmptyState("There is no case yet.", hint),
  ];
}

async function renderCase(name) {
  onGraphChange(refreshView);
  const { items, notes, nodes, edges } = await fetchJson("case", { name });
  const annotate = (body) => postJson("case/notes", { case: name, ...body }).then(refreshView);

  /** `subject` is `{}`, `{ item }` or `{ item, step }`. */
  function renderNoteButton(subject, variant = "quiet") {
    async function addNote() {
      const values = await showDialog(
        "Add a note",
        renderLabeled("Note", h("textarea", { name: "text", rows: 5, required: true })),
        "Save",
      );
      if (values) await annotate({ ...subject, ...values });
    }
    return renderButton("Add a note", addNote, { variant });
  }

  function renderNotes({ item = null, step = null }) {
    function renderNote({ id, text, added }) {
      const removeNote = async () =>
        (await confirmRemoval("this note", text)) && sendDelete("case", { name, note: id }).then(refreshView);
      const removeButton = renderButton("×", removeNote, { variant: "quiet", "aria-label": "Remove the note" });
      return h("div.case-note", h("div.grow", h("p", text), h("small.dim", formatTimestamp(added))), removeButton);
    }
    return notes.filter((note) => note.item === item && note.step === step).map(renderNote);
  }

  function renderStepFooter(subject, currentVerdict) {
    const buttons = Object.entries(VERDICT_LABELS).map(([verdict, label]) =>
      renderButton(label, () => annotate({ ...subject, verdict: verdict === currentVerdict ? "unchecked" : verdict }), {
        variant: "verdict",
        "data-verdict": verdict,
        "aria-pressed": String(verdict === currentVerdict),
      }),
    );
    const effect = currentVerdict === "false" && h("small.dim", "Later answers avoid this step.");
    return [h("div.row", buttons, renderNoteButton(subject), effect), renderNotes(subject)];
  }

  function renderItem({ number, kind, title, status, content, verdicts }) {
    const consequence = "Its notes and verdicts are deleted too.";
    const removeItem = async () =>
      (await confirmRemoval(`item ${number}`, consequence)) &&
      sendDelete("case", { name, item: number }).then(refreshView);
    const header = h(
      "div.row.spread",
      h("span.rank", number),
      h("h2.grow", kind === "answer" ? title : renderNodeLink(content.nodes[0])),
      renderNoteButton({ item: number }),
      renderButton("Remove", removeItem, { variant: "quiet", "aria-label": `Remove item ${number}` }),
    );
    const body =
      kind === "answer"
        ? renderChain(content, {
            renderStepFooter: (_, index) => renderStepFooter({ item: number, step: index + 1 }, verdicts[index]),
          })
        : h("div.case-quotations", renderQuotations(content.quotations));
    return h(
      "li.card",
      header,
      status in SOURCE_NOTICES && renderWarning(SOURCE_NOTICES[status]),
      renderNotes({ item: number }),
      body,
    );
  }

  async function removeCase() {
    if (!(await confirmRemoval(name, "Its items, notes and verdicts are deleted. This cannot be undone."))) return;
    await sendDelete("case", { name });
    navigate("/cases");
  }

  const graphPanel = createGraphPanel();
  const matches = items.flatMap((item) => item.content.matches);
  if (nodes.length) requestAnimationFrame(() => graphPanel.drawSubgraphs([{ nodes, edges, matches }]));
  return [
    renderHeading(
      name,
      [`${formatCount(items.length, "item")} · `, renderLink("/cases", "All cases")],
      renderNoteButton({}, "plain"),
      renderButton("Remove the case", removeCase),
      renderButton("Evidence file", () => downloadFile("case.html", "case/export", { name }), { variant: "primary" }),
    ),
    h(
      "div.halves",
      h("div", renderNotes({}), h("ol.case-items", items.map(renderItem))),
      nodes.length > 0 && graphPanel.element,
    ),
  ];
}
