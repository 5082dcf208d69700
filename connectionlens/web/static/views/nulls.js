import { h, renderCheckbox, renderLink } from "../lib/dom.js";
import { recordDecision } from "../lib/review_actions.js";
import { buildCurrentUrl, buildUrl, navigate } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { formatPercent, renderWrappingPath, truncateText } from "../lib/text.js";
import { renderBadge, renderButton, renderEmptyState } from "../lib/widgets.js";
import { renderReviewHeading } from "./review.js";

const DESCRIPTION = "A null is a disguised missing value, such as “N/A”. It stays searchable, but never links records.";
const MAX_VALUE_LENGTH = 1000;

const FIELD_COLUMNS = [
  {
    key: "field",
    title: "Field",
    render: ({ field }) => renderLink(buildUrl("/review/nulls", { field }), renderWrappingPath(field)),
  },
  { key: "values", title: "Values", width: "7rem", isNumeric: true },
  { key: "nulls", title: "Nulls", width: "7rem", isNumeric: true },
  { key: "null_share", title: "Share", width: "6rem", isNumeric: true, render: (row) => formatPercent(row.null_share) },
];

const VALUE_COLUMNS = [
  {
    key: "value",
    title: "Value",
    render: ({ value }) => h("div.passage", value.trim() ? truncateText(value, MAX_VALUE_LENGTH) : h("i.dim", "blank")),
  },
  {
    key: "status",
    title: "Verdict",
    width: "7.5rem",
    choices: ["null", "suspected", "real"],
    render: (row) => renderBadge(row.status),
  },
  { key: "reason", title: "Reason", width: "20%" },
  {
    key: "certainty",
    title: "Certainty",
    width: "6.5rem",
    isNumeric: true,
    render: (row) => formatPercent(row.certainty),
  },
  { key: "count", title: "Count", width: "5.5rem", isNumeric: true },
  { title: "Actions", width: "7.5rem", render: renderOverrideButtons },
];

function renderOverrideButtons({ field, value, status }) {
  const renderOverride = (text, verdict) =>
    renderButton(text, () => recordDecision(`values/${verdict}`, { value, field }), { variant: "quiet" });
  return [
    status !== "real" && renderOverride("Mark as real", "keep"),
    status !== "null" && renderOverride("Mark as null", "null"),
  ];
}

export function renderNullsView(query) {
  const field = query.get("field");
  return [
    renderReviewHeading(DESCRIPTION),
    field === null ? renderFields() : renderValues(field, query.has("uncertain")),
  ];
}

function renderFields() {
  const renderEmpty = () => renderEmptyState("There is no field yet.", renderLink("/sources", "Add files"));
  return renderTable({
    path: "nulls/fields",
    defaultSort: "-nulls",
    columns: FIELD_COLUMNS,
    nouns: ["field", "fields"],
    renderEmpty,
  });
}

function renderValues(field, uncertain) {
  const onchange = () => navigate(buildCurrentUrl({ uncertain: !uncertain, page: null }));
  return [
    h(
      "div.row.spread",
      h("h2", renderLink("/review/nulls", "Fields"), " › ", field),
      renderCheckbox("Least certain first, with the doubtful values that were kept", { checked: uncertain, onchange }),
    ),
    renderTable({
      path: "nulls",
      parameters: { field, uncertain },
      fixedFilters: [`field=${field}`],
      columns: VALUE_COLUMNS,
      nouns: ["value", "values"],
      renderEmpty: () => renderEmptyState("No value of this field is null."),
    }),
  ];
}
