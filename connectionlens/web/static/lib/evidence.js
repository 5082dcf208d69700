// Entity links, citations and quotations, shared by all views.

import { h, renderLink } from "./dom.js";
import { buildUrl } from "./router.js";
import { getFileName, markText, stripUploadPrefix } from "./text.js";
import { renderBadge } from "./widgets.js";

export const ENTITY_TYPES = ["person", "organization", "location", "thing", "date", "email", "uri"];

const MAX_LOCATION_LENGTH = 72;
/** The record page locates a passage by this many leading characters, which keeps URLs short. */
const MAX_QUOTE_PARAMETER_LENGTH = 300;
const STEP_BADGES = {
  tie: ["declared tie", "success"],
  relation: ["stated relation", "success"],
  link: ["stated link", "success"],
  fields: ["fields", "plain"],
};

export const renderDot = (kind) => h("span.dot", { "data-kind": kind, title: kind });

export const renderStepBadge = (kind) => renderBadge(...(STEP_BADGES[kind] ?? [kind, "warning"]));

export const renderAmbiguityBadge = () =>
  h("span", { title: "The words fit several people, of whom this is one" }, renderBadge("unclear", "warning"));

export const renderEntityLink = (id, name) => (id ? renderLink(buildUrl("/entity", { id }), h("bdi", name)) : name);

/** The record page highlights `quote`, or else the code point `spans` of the value of the node `id`. */
const buildRecordUrl = (id, { quote, spans = [] } = {}) =>
  buildUrl("/record", {
    id: id.split(":")[0],
    quote: quote && [...quote].slice(0, MAX_QUOTE_PARAMETER_LENGTH).join(""),
    mark: spans.map((span) => span.join("-")),
  });

/** A case keeps the ids of nodes that have left the graph, with this prefix. */
const isStaleId = (id) => id.startsWith("stale:");

/** Render a graph node as a link to its page. */
export function renderNodeLink({ id, kind, label }) {
  const urls = {
    record: buildRecordUrl(id),
    text: buildRecordUrl(id),
    "shared value": buildUrl("/search", { q: label }),
  };
  const href = !isStaleId(id) && (urls[kind] ?? buildUrl("/entity", { id }));
  return h(href ? "a.node" : "span.node", { href }, renderDot(kind), h("bdi", label));
}

export const renderEntityNode = ({ id, type, name }) => renderNodeLink({ id, kind: type, label: name });

/** Render the entity or value that a listed name matches. Its type tells matches with equal names apart. */
export const renderMatchLink = ({ id, type, match }) => [
  renderNodeLink({ id, kind: type ?? "text", label: match }),
  h("span.dim", ` ${type ?? "text"}`),
];

/** Elide the middle: the start of a location identifies the record, and its end the field. */
const shortenLocation = (location) =>
  location.length > MAX_LOCATION_LENGTH ? `${location.slice(0, 38)}…${location.slice(-30)}` : location;

/** Render a source and location, linked to the record if `node` is given. See `buildRecordUrl` for `highlight`. */
export function renderCitation({ source, location, node }, highlight) {
  const content = [h("b", getFileName(source)), " ", h("bdi", shortenLocation(location))];
  const title = `${stripUploadPrefix(source)} ${location}`;
  const href = node && !isStaleId(node) && buildRecordUrl(node, highlight);
  return h(href ? "a.citation" : "span.citation", { href, title }, content);
}

/** Render the quotations of `edges`, merging edges that quote the same passage. */
export function renderQuotations(edges) {
  const citedEdges = edges.filter((edge) => edge.source);
  const groups = Map.groupBy(citedEdges, (edge) => `${edge.source} ${edge.location} ${edge.quotation}`);
  return [...groups.values()].map((group) => {
    const [{ quotation, label, field, cut_before, cut_after }] = group;
    const spans = group.flatMap((edge) => edge.highlights);
    // A value that is only a name needs its field name as context.
    const isWholeValue = spans.every(([start, end]) => end - start >= [...quotation].length) && field?.endsWith(label);
    const content = [cut_before && "… ", markText(quotation, spans), cut_after && " …"];
    const passage = quotation && h("blockquote", isWholeValue && h("span.field", label), content);
    return h("figure.quotation", passage, h("figcaption", renderCitation(group[0], { quote: quotation })));
  });
}
