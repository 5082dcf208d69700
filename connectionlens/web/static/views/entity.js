import { fetchJson } from "../lib/api.js";
import { renderPinButton } from "../lib/case_actions.js";
import { h, joinIsolated, renderLink } from "../lib/dom.js";
import { onGraphChange } from "../lib/events.js";
import {
  renderAmbiguityBadge,
  renderCitation,
  renderDot,
  renderEntityLink,
  renderNodeLink,
  renderQuotations,
  renderStepBadge,
} from "../lib/evidence.js";
import { createEntityPicker } from "../lib/picker.js";
import { recordDecision } from "../lib/review_actions.js";
import { buildCurrentUrl, buildUrl, refreshView } from "../lib/router.js";
import { encodeEntityTerm } from "../lib/terms.js";
import { formatAmount, formatCount, formatNumber, renderPeriod, getFileName, stripUploadPrefix } from "../lib/text.js";
import { renderButton, renderCard, renderEmptyState, renderHeading, reportErrors } from "../lib/widgets.js";
import { renderRelationsTable } from "./relations.js";

const [DEFAULT_LIMIT, DEFAULT_SOURCE_COUNT] = [5, 12];
const NEIGHBORS_PER_LIMIT = 3;

/** The id in the URL may be outdated. The server resolves it to its successor. */
export async function renderEntityView(query) {
  onGraphChange(refreshView);
  const limit = Number(query.get("limit")) || DEFAULT_LIMIT;
  const [profile] = (await fetchJson("show", { name: `id:${query.get("id")}`, limit })).entities;
  if (!profile)
    return [
      renderHeading("No such entity"),
      renderEmptyState("This id is not an entity's.", renderLink("/entities", "See the entities")),
    ];
  const { id, name, type, mentions, sources } = profile;
  const description = h(
    "span",
    renderDot(type),
    ` ${type} · ${formatCount(mentions, "mention")} in ${formatCount(sources.length, "source")}`,
  );
  const term = encodeEntityTerm(id, name);
  const hasRelations = sources.some((source) => source.tie_count || source.relation_count);
  return [
    renderHeading(
      name,
      description,
      h("a.button", { href: buildUrl("/search", { entity: term }) }, "Search its records"),
      renderPinButton({ entity: id }),
      h("a.button.primary", { href: buildUrl("/connect", { name: term }) }, "Connect to…"),
    ),
    hasRelations && [h("h2", "Relations"), renderRelationsTable({ parameters: { name: `id:${id}` }, pageSize: 5 })],
    h(
      "div.with-aside",
      h("div", renderTimeline(profile, limit), renderMentions(profile, limit)),
      h(
        "aside",
        renderAttributes(profile),
        renderNeighbors(profile, limit),
        renderSpellings(profile),
        renderSimilarEntities(profile),
        renderLinkability(profile),
      ),
    ),
  ];
}

const renderMoreLink = (limit, text) => h("p", renderLink(buildCurrentUrl({ limit: limit * 10 }), text));

function renderTimeline({ id, timeline, timeline_count }, limit) {
  function renderEvent(relation) {
    const { subject, subject_id, object, object_id, role, type, amount, currency, share } = relation;
    const renderParty = (partyId, name) => (partyId === id ? h("bdi", name) : renderEntityLink(partyId, name));
    const terms = [role || type, amount !== null && formatAmount(amount, currency), share && `${share}%`].filter(
      Boolean,
    );
    const claim = [
      renderParty(subject_id, subject),
      " — ",
      h("b", joinIsolated(terms, ", ")),
      " — ",
      renderParty(object_id, object),
    ];
    return h(
      "li",
      h("span.dim", renderPeriod(relation)),
      h("div", claim, " ", relation.unclear && renderAmbiguityBadge(), renderCitation(relation, relation)),
    );
  }
  const moreLink =
    timeline.length < timeline_count &&
    renderMoreLink(limit, `The latest ${timeline.length} of ${formatNumber(timeline_count)}. Show more`);
  return timeline.length > 0 && renderCard("Timeline", h("ol.timeline", timeline.map(renderEvent)), moreLink);
}

function renderAttributes({ attributes }) {
  const items = Object.entries(attributes).map(([kind, values]) =>
    h("li", h("span.dim", kind.replace("_", " ")), h("span", joinIsolated(values))),
  );
  return items.length > 0 && renderCard("Details", h("ul.list.short", items));
}

function renderMentions({ id, sources, mentions }, limit) {
  const shownSources = limit > DEFAULT_LIMIT ? sources : sources.slice(0, DEFAULT_SOURCE_COUNT);
  const renderSplitButton = (source) =>
    renderButton("Not the same one", () => recordDecision("split", { entity: id, source }), {
      variant: "quiet",
      title: "Make the mentions in this source another entity",
    });
  function renderSource({ source, mention_count, mentions: edges }) {
    const count = h("span.dim", formatCount(mention_count, "mention"));
    const title = h("h3.grow", { title: stripUploadPrefix(source) }, h("bdi", getFileName(source)), " ", count);
    return h(
      "section.source-summary",
      h("div.row", title, sources.length > 1 && renderSplitButton(source)),
      renderQuotations(edges),
    );
  }
  const hiddenCount = sources.length - shownSources.length;
  const hiddenMentionCount = sources.slice(shownSources.length).reduce((sum, source) => sum + source.mention_count, 0);
  const isTruncated =
    hiddenCount > 0 || shownSources.some((source) => source.mentions.length >= limit && source.mention_count > limit);
  return renderCard(
    "Mentions",
    shownSources.map(renderSource),
    hiddenCount > 0 &&
      h("p.dim", `And ${formatCount(hiddenMentionCount, "mention")} in ${formatCount(hiddenCount, "other source")}.`),
    isTruncated && renderMoreLink(limit, `Show more of the ${formatNumber(mentions)} mentions`),
  );
}

function renderNeighbors({ sources }, limit) {
  const entries = sources.flatMap((source) => source.neighbours);
  const groups = Map.groupBy(entries, (neighbor) => neighbor.node.id);
  const neighbors = [...groups.values()].map((group) => ({
    ...group[0],
    records: group.reduce((sum, neighbor) => sum + neighbor.records, 0),
  }));
  const isStated = ({ kind }) => ["tie", "relation"].includes(kind);
  const closest = neighbors
    .toSorted((a, b) => isStated(b) - isStated(a) || b.records - a.records)
    .slice(0, NEIGHBORS_PER_LIMIT * limit);
  // Sources can share neighbors, so the truncated lists give only a lower bound on the total.
  const minTotal = Math.max(neighbors.length, ...sources.map((source) => source.neighbour_count));
  const isExact =
    sources.length === 1 || sources.every((source) => source.neighbour_count === source.neighbours.length);
  const items = closest.map(({ node, kind }) => h("li", renderNodeLink(node), renderStepBadge(kind)));
  return renderCard(
    "Neighbours",
    items.length ? h("ul.list", items) : h("p.dim", "No one else is named in its records."),
    (closest.length < minTotal || !isExact) &&
      renderMoreLink(
        limit,
        `${closest.length} of ${isExact ? "" : "at least "}${formatNumber(minTotal)} shown. Show more`,
      ),
  );
}

function renderSpellings({ spellings }) {
  const items = spellings.map((spelling) => h("li", spelling));
  return renderCard("Spellings", h("ul.list.short", items));
}

function renderSimilarEntities({ id, name, alike: { nodes, edges } }) {
  const mergeWith = (other) => recordDecision("merge", { entity: id, other: other.id });
  function renderLinkItem(edge) {
    const other = nodes.find((node) => [edge.from_, edge.to].includes(node.id));
    const [subject, object] = edge.from_ === id ? [name, other.label] : [other.label, name];
    const claim = [
      h("bdi", subject),
      `: ${edge.label} `,
      h("bdi", object),
      ` (${edge.confidence.toFixed(2)}). ${edge.note}`,
    ];
    const mergeButton = renderButton("Merge", () => mergeWith(other), { variant: "quiet" });
    return h("li", h("div", renderNodeLink(other), h("small.dim", claim)), mergeButton);
  }
  const picker = createEntityPicker("Merge with another entity", {
    placeholder: "Merge with…",
    onPick: (other) => reportErrors(() => mergeWith(other)),
  });
  const links = edges.length ? h("ul.list", edges.map(renderLinkItem)) : h("p.dim", "None.");
  return renderCard("Inferred links", h("div.stack", links, picker.element));
}

/** Show and toggle whether answers may pass through the entity. A date never links records. */
function renderLinkability({ id, type, joins }) {
  const [status, text, action] = joins
    ? ["Records that hold this name are linked through it.", "This name fits many", "ignore"]
    : ["This name may fit many, so it links no records.", "Let it link records", "merge"];
  const toggleButton = renderButton(text, () => recordDecision(action, { entity: id }));
  return type !== "date" && renderCard("Linking", h("div.stack", h("p.dim", status), toggleButton));
}
