import { h } from "../lib/dom.js";
import { undoDecision } from "../lib/review_actions.js";
import { renderTable } from "../lib/table.js";
import { formatTimestamp } from "../lib/text.js";
import { renderBadge, renderButton, renderEmptyState } from "../lib/widgets.js";
import { renderReviewHeading } from "./review.js";

const COLUMNS = [
  { key: "action", title: "Action", width: "8rem", choices: ["merge", "split", "null", "keep", "key"] },
  { key: "summary", title: "Decision", render: ({ summary, undone }) => h(undone ? "s.dim" : "span", summary) },
  { key: "made", title: "Made", width: "11rem", isNumeric: true, render: (row) => formatTimestamp(row.made) },
  {
    title: "Actions",
    width: "6.5rem",
    render: (row) =>
      row.undone ? renderBadge("undone") : renderButton("Undo", () => undoDecision(row), { variant: "quiet" }),
  },
];

export function renderDecisionsView() {
  return [
    renderReviewHeading("Your corrections, the latest first. Any of them can be undone."),
    renderTable({
      path: "review/log",
      columns: COLUMNS,
      nouns: ["decision", "decisions"],
      renderEmpty: () => renderEmptyState("Nothing has been decided yet."),
    }),
  ];
}
