import { fetchJson } from "../lib/api.js";
import { h, renderLabeled, renderLink, renderSelect, setChildren } from "../lib/dom.js";
import { onGraphChange } from "../lib/events.js";
import { recordDecision } from "../lib/review_actions.js";
import { refreshView } from "../lib/router.js";
import { renderStaticTable } from "../lib/table.js";
import { formatCount, formatPercent, getFileName, shortenFieldPath, stripUploadPrefix } from "../lib/text.js";
import { renderBadge, renderButton, renderEmptyState, renderHeading, showDialog } from "../lib/widgets.js";
import { renderDiagrams } from "./schema_diagram.js";

const MAX_LISTED_COLLECTIONS = 300;
const BADGE_VARIANTS = { discovered: "warning", declared: "success", confirmed: "success", rejected: "error" };

const KEY_COLUMNS = [
  {
    title: "Field",
    render: (key) => renderField(key.source, key.field, Object.keys(key.other_fields), key.collection),
  },
  {
    title: "Refers to",
    render: (key) =>
      renderField(key.target_source, key.target_field, Object.values(key.other_fields), key.target_collection),
  },
  { title: "Coverage", width: "6.5rem", isNumeric: true, render: ({ coverage }) => formatPercent(coverage) },
  { key: "links", title: "Links", width: "5.5rem", isNumeric: true },
  { title: "Status", width: "7rem", render: ({ status }) => renderBadge(status, BADGE_VARIANTS[status]) },
];
const UNLINKED_COLUMNS = [
  { title: "Field", render: (reference) => renderField(reference.source, reference.field) },
  { key: "values", title: "Values", width: "7rem", isNumeric: true },
  { key: "unmatched", title: "Unmatched", width: "8rem", isNumeric: true },
  { key: "example", title: "Example" },
];
const COLLECTION_COLUMNS = [
  { title: "Records", width: "30%", render: ({ source, name }) => renderField(source, name) },
  { key: "records", title: "Count", width: "6.5rem", isNumeric: true },
  { title: "Fields", render: renderFieldList },
];

export async function renderSchemaView() {
  onGraphChange(refreshView);
  const { collections, foreign_keys, rejected_keys, unlinked } = await fetchJson("schema");
  const declareButton = collections.length > 0 && renderButton("Declare a key", () => declareKey(collections));
  const heading = renderHeading(
    "Schema",
    "What the sources hold, and the keys by which their records refer to one another.",
    declareButton,
  );
  if (!collections.length)
    return [heading, renderEmptyState("No source holds records yet.", renderLink("/sources", "Add files"))];
  const keyColumns = [
    ...KEY_COLUMNS,
    { title: "", width: "9.5rem", render: (key) => renderKeyButtons(key, collections) },
  ];
  const keys = [...foreign_keys, ...rejected_keys];
  const largestCollections = collections.toSorted((a, b) => b.records - a.records).slice(0, MAX_LISTED_COLLECTIONS);
  return [
    heading,
    foreign_keys.length > 0 && renderDiagrams(collections, foreign_keys),
    foreign_keys.length
      ? h("h2", formatCount(foreign_keys.length, "key"))
      : h("p.dim.actions", "No key joins these records."),
    keys.length > 0 && h("div.keys", renderStaticTable(keyColumns, keys)),
    unlinked.length > 0 && [h("h2", "References that mostly match no record"), renderStaticTable(UNLINKED_COLUMNS, unlinked)],
    h("h2", formatCount(collections.length, "kind of record", "kinds of record")),
    renderStaticTable(COLLECTION_COLUMNS, largestCollections),
    largestCollections.length < collections.length &&
      h("p.dim", `The ${MAX_LISTED_COLLECTIONS} largest are listed. \`connectionlens schema\` lists all.`),
  ];
}

/** `collection` is named if the file name does not imply it, as for one of several sheets. */
function renderField(source, field, otherFields = [], collection = "") {
  const fileName = getFileName(source);
  const origin = fileName.startsWith(collection) ? fileName : `${fileName}, ${collection}`;
  return [
    h("b", { title: field }, h("bdi", [field, ...otherFields].map((path) => shortenFieldPath(path)).join(" + "))),
    h("small.dim", { title: stripUploadPrefix(source) }, origin),
  ];
}

function renderFieldList({ fields, roles }) {
  const renderItem = (field) =>
    h("span", { title: field }, shortenFieldPath(field), roles[field] && [" ", renderBadge(roles[field])]);
  return h("div.field-list", h("b", formatCount(fields.length, "field")), fields.map(renderItem));
}

/** Record a decision on `key`. A source is qualified by its table only if several of its tables have the field. */
function decideKey(key, reject, collections) {
  const { source, field, collection, target_source, target_field, target_collection } = key;
  const qualifySource = (path, fieldPath, name) =>
    collections.filter((other) => other.source === path && other.fields.includes(fieldPath)).length > 1
      ? `${path}#${name}`
      : path;
  const sources = {
    source: qualifySource(source, field, collection),
    target_source: qualifySource(target_source, target_field, target_collection),
  };
  return recordDecision("key", { ...sources, field, target_field, reject });
}

function renderKeyButtons(key, collections) {
  const { status } = key;
  const renderDecisionButton = (text, reject) =>
    renderButton(text, () => decideKey(key, reject, collections), { variant: "quiet" });
  return [
    ["discovered", "rejected"].includes(status) && renderDecisionButton("Confirm", false),
    status !== "rejected" && renderDecisionButton("Reject", true),
  ];
}

async function declareKey(collections) {
  const key = {};
  function renderFieldSelector(label, prefix) {
    const fieldSlot = h("div");
    function selectCollection({ source, name, fields }) {
      Object.assign(key, { [`${prefix}source`]: source, [`${prefix}collection`]: name });
      setChildren(
        fieldSlot,
        renderLabeled(`${label} field`, renderSelect(fields, undefined, { name: `${prefix}field` })),
      );
    }
    selectCollection(collections[0]);
    const options = collections.map(({ source, name }, index) => [index, `${getFileName(source)}: ${name}`]);
    const onchange = ({ target }) => selectCollection(collections[target.value]);
    return [renderLabeled(`${label} records`, renderSelect(options, 0, { onchange })), fieldSlot];
  }
  const fields = await showDialog(
    "Declare a key",
    [renderFieldSelector("Referring", ""), renderFieldSelector("Referenced", "target_")],
    "Declare",
  );
  if (fields) await decideKey({ ...key, ...fields }, false, collections);
}
