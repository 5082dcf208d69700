import { renderNoResult } from "../lib/completeness.js";
import { h } from "../lib/dom.js";
import { renderAmbiguityBadge, renderCitation, renderEntityLink } from "../lib/evidence.js";
import { renderTable } from "../lib/table.js";
import { formatAmount, formatCount, markExcerpt } from "../lib/text.js";
import { renderHeading } from "../lib/widgets.js";

const TIE_RELATIONS = ["employment", "fees", "grant", "shares", "patent", "board", "other"];

const renderOtherLocations = (locations) =>
  locations.length > 0 &&
  h("small.dim", { title: locations.join("\n") }, `Also in ${formatCount(locations.length, "other place")}`);

const renderRelation = ({ relation, role, amount, currency }) => [
  relation,
  role !== relation && h("small.dim.clamped", { title: role }, role),
  amount !== null && h("small.dim", formatAmount(amount, currency)),
];

const COLUMNS = [
  {
    key: "person",
    entityKey: "person_id",
    title: "Person",
    width: "17%",
    render: (tie) => [renderEntityLink(tie.person_id, tie.person), " ", tie.unclear && renderAmbiguityBadge()],
  },
  {
    key: "organization",
    entityKey: "organization_id",
    title: "Organization",
    width: "19%",
    render: (tie) => renderEntityLink(tie.organization_id, tie.organization),
  },
  { key: "relation", title: "Relation", width: "9rem", choices: TIE_RELATIONS, render: renderRelation },
  { key: "year", title: "Year", width: "4.5rem", isNumeric: true, render: (tie) => tie.year },
  {
    key: "quote",
    title: "Quotation",
    render: ({ quote, organization }) => h("div.passage.clamped", { title: quote }, markExcerpt(quote, organization)),
  },
  {
    key: "source",
    title: "Source",
    width: "16%",
    render: (tie) => [renderCitation({ ...tie, location: tie.record }, tie), renderOtherLocations(tie.also)],
  },
];

export function renderTiesView() {
  const hint =
    "Ties come from disclosures in articles, from declarations of interests, and from fields that a rules file names.";
  return [
    renderHeading("Ties", "Who declares what with whom."),
    renderTable({
      path: "ties",
      columns: COLUMNS,
      nouns: ["tie", "ties"],
      renderEmpty: () => renderNoResult("No tie has been found.", hint),
    }),
  ];
}
