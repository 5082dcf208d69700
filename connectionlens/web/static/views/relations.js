import { renderNoResult } from "../lib/completeness.js";
import { h, joinIsolated, renderLabeled, renderLink, renderSelect } from "../lib/dom.js";
import { renderAmbiguityBadge, renderCitation, renderEntityLink } from "../lib/evidence.js";
import { renderTermPicker } from "../lib/picker.js";
import { buildUrl, navigate } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { encodeEntityTerm, getTermValue } from "../lib/terms.js";
import { formatAmount, formatPercent, renderPeriod, markExcerpt } from "../lib/text.js";
import { renderBadge, renderForm, renderHeading, renderTabs } from "../lib/widgets.js";

const RELATION_TYPES = [
  "ownership",
  "directorship",
  "employment",
  "membership",
  "payment",
  "contract",
  "family",
  "associate",
  "message",
  "other",
];
const GROUPINGS = { "": "Each relation", subject: "Totals by subject", object: "Totals by object" };
const DIRECTION_HINT = "The subject is the owner, director, employee, member, payer, buyer or sender.";

const COLUMNS = [
  {
    key: "subject",
    entityKey: "subject_id",
    title: "Subject",
    render: (row) => [renderEntityLink(row.subject_id, row.subject), " ", row.unclear && renderAmbiguityBadge()],
  },
  {
    key: "role",
    title: "Role",
    width: "13%",
    render: ({ type, role }) => [
      h("div.clamped", { title: role }, role),
      role?.toLowerCase() !== type && h("small.dim", type),
    ],
  },
  {
    key: "object",
    entityKey: "object_id",
    title: "Object",
    render: (row) => renderEntityLink(row.object_id, row.object),
  },
  { key: "amount", title: "Amount", width: "6.5rem", isNumeric: true, render: renderAmount },
  { key: "start", title: "Period", width: "6.8rem", isFilterable: false, render: renderPeriod },
  { key: "source", title: "Evidence", width: "23%", render: renderEvidence },
];

function renderAmount({ amount, currency, share }) {
  return [amount !== null && h("div", formatAmount(amount, currency)), share && h("div", `${share}%`)];
}

function renderEvidence(row) {
  return [
    h(
      "div.passage.clamped",
      { title: row.quote },
      markExcerpt(row.quote, row.type === "payment" ? row.subject : row.object),
    ),
    renderCitation({ ...row, location: row.record }, row),
    row.key_coverage !== null && renderBadge(`discovered key, ${formatPercent(row.key_coverage)}`, "warning"),
  ];
}

export const renderRelationsTable = (options) =>
  renderTable({ path: "relations", columns: COLUMNS, nouns: ["relation", "relations"], ...options });

export function renderRelationsView(query) {
  const filters = Object.fromEntries(["name", "type", "since", "until"].map((name) => [name, query.get(name) ?? ""]));
  const groupBy = query.get("group_by") ?? "";
  const parameters = { ...filters, name: getTermValue(filters.name), group_by: groupBy };
  const buildTabUrl = (group_by) => buildUrl("/relations", { ...filters, group_by });
  const tabs = Object.fromEntries(Object.entries(GROUPINGS).map(([grouping, label]) => [buildTabUrl(grouping), label]));
  const renderEmpty = () => renderNoResult("No relation matches.");
  return [
    renderHeading("Relations", DIRECTION_HINT, renderTabs("Grouping", tabs, buildTabUrl(groupBy))),
    renderFilterForm(filters, groupBy),
    groupBy ? renderTotalsTable(parameters, filters, renderEmpty) : renderRelationsTable({ parameters, renderEmpty }),
  ];
}

function renderFilterForm(filters, group_by) {
  let name = filters.name;
  const renderDateInput = (label, parameter, placeholder) =>
    renderLabeled(label, h("input.date", { name: parameter, value: filters[parameter], placeholder }));
  return renderForm(
    "form.card.row.options",
    (values) => navigate(buildUrl("/relations", { name, ...values, group_by })),
    h(
      "div.grow",
      renderLabeled(
        "Involving",
        renderTermPicker("Involving", name, (term) => (name = term), { placeholder: "Anyone" }),
      ),
    ),
    renderLabeled("Type", renderSelect([["", "All"], ...RELATION_TYPES], filters.type, { name: "type" })),
    renderDateInput("Active since", "since", "2018"),
    renderDateInput("Until", "until", "2020-06-30"),
    h("button.primary", "Apply"),
  );
}

function renderTotalsTable(parameters, filters, renderEmpty) {
  const buildDetailsUrl = ({ id, name }) =>
    buildUrl("/relations", { ...filters, filter: `${parameters.group_by}_id@${encodeEntityTerm(id, name)}` });
  const columns = [
    { key: "name", entityKey: "id", title: "Name", width: "28%", render: (row) => renderEntityLink(row.id, row.name) },
    {
      key: "amount",
      title: "Total",
      width: "9rem",
      isNumeric: true,
      render: (row) => row.amount !== null && formatAmount(row.amount),
    },
    { key: "currency", title: "Currency", width: "6.5rem" },
    {
      key: "count",
      title: "Relations",
      width: "6.5rem",
      isNumeric: true,
      render: (row) => (row.id ? renderLink(buildDetailsUrl(row), row.count) : row.count),
    },
    { key: "counterparts", title: "With", render: (row) => h("div.clamped", joinIsolated(row.counterparts)) },
  ];
  return renderTable({ path: "relations/totals", parameters, columns, nouns: ["total", "totals"], renderEmpty });
}
