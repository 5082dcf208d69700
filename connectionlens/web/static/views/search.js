import { fetchJson } from "../lib/api.js";
import { renderNoResult } from "../lib/completeness.js";
import { h, renderLabeled, renderLink } from "../lib/dom.js";
import { onGraphChange } from "../lib/events.js";
import { renderCitation, renderEntityNode } from "../lib/evidence.js";
import { renderTermPicker } from "../lib/picker.js";
import { recordDecision } from "../lib/review_actions.js";
import { buildCurrentUrl, navigate, refreshView, replaceUrlParameters } from "../lib/router.js";
import { renderPager } from "../lib/table.js";
import { encodeEntityTerm, getTermLabel, getTermValue } from "../lib/terms.js";
import { findSpans, formatCount, formatNumber, getFileName, markText, stripUploadPrefix } from "../lib/text.js";
import {
  renderAsync,
  renderBadge,
  renderButton,
  renderCard,
  renderEmptyState,
  renderForm,
  renderHeading,
} from "../lib/widgets.js";

const PAGE_SIZE = 25;
const MAX_OVERRIDE_VALUE_LENGTH = 300;
const MAX_FACET_VALUES = 8;
const SYNTAX_HINT =
  'Case and accents do not matter. Write a OR b, a NOT b, (parentheses), "a\u00a0phrase", pharm* for a prefix, word~ for similar spellings, or "a\u00a0b"~5 for nearby words.';
const FILTER_LABELS = {
  source: "Source",
  field: "Field",
  format: "Format",
  entity: "Entity",
  since: "Since",
  until: "Until",
};

export function renderSearchView(query) {
  const q = query.get("q");
  if (!q && !query.has("entity"))
    return [renderHeading("Search"), renderEmptyState("Type a name or some words in the box above.", SYNTAX_HINT)];
  onGraphChange(refreshView);
  const resultRequest = fetchHits(query, Number(query.get("page")) || 1);
  const results = renderAsync(() => resultRequest.then(renderHits));
  // The results report a failed request.
  const facets = renderAsync(() =>
    resultRequest.then(
      (result) => renderFacets(result.facets, query),
      () => null,
    ),
  );
  const entities = q && renderAsync(() => renderMatchingEntities(q));
  return [
    renderHeading(q ? `Results for “${q}”` : "Results", renderActiveFilters(query)),
    h("div.with-aside", results, h("aside", entities, facets, renderFilterForm(query))),
  ];
}

/** Fetch `page`, or the last page if `page` is past the end. */
async function fetchHits(query, page) {
  const filters = Object.fromEntries(
    Object.keys(FILTER_LABELS).map((name) => [name, query.getAll(name).map(getTermValue)]),
  );
  const range = { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
  const result = await fetchJson("search", { q: query.get("q"), ...filters, ...range, facets: true });
  const lastPage = Math.ceil(result.total / PAGE_SIZE);
  if (!lastPage || page <= lastPage) return { ...result, page };
  replaceUrlParameters({ page: lastPage });
  return fetchHits(query, lastPage);
}

const buildFilterUrl = (filters) => buildCurrentUrl({ ...filters, page: null });

function renderHits({ rows, total, suggestion, page }) {
  const correction = suggestion && [
    "Did you mean ",
    renderLink(buildFilterUrl({ q: suggestion }), h("b", suggestion)),
    "?",
  ];
  if (!total) return renderNoResult("No value matches.", correction, SYNTAX_HINT);
  const goToPage = (targetPage) => navigate(buildCurrentUrl({ page: targetPage }));
  const renderPagination = () => h("div.row", renderPager(page, PAGE_SIZE, total, goToPage));
  return h(
    "div.card.flush",
    h("div.bar", h("span.dim", formatCount(total, "result")), renderPagination()),
    h("ol.hits", rows.map(renderHit)),
    total > PAGE_SIZE && h("div.bar.end", renderPagination()),
  );
}

function renderHit(hit) {
  const { passage, highlights, text, status, superseded, source, field } = hit;
  const isNull = status === "null";
  const content = [
    !text.trimStart().startsWith(passage.trim()) && "… ",
    markText(passage, highlights),
    !text.trimEnd().endsWith(passage.trim()) && " …",
  ];
  const badges = [
    status !== "real" && [" ", renderBadge(status)],
    superseded && [" ", renderBadge("superseded", "warning")],
  ];
  const [[passageStart] = [0]] = findSpans(text, passage);
  const spans = highlights.map((span) => span.map((offset) => passageStart + offset));
  const renderFilterLink = (label, title, filters) => h("a", { href: buildFilterUrl(filters), title }, label);
  const overrideStatus = () => recordDecision(`values/${isNull ? "keep" : "null"}`, { value: text, field });
  return h(
    "li",
    h(isNull ? "p.passage.null" : "p.passage", content, badges),
    h(
      "div.hit-details",
      renderCitation(hit, { spans }),
      renderFilterLink("Only this file", getFileName(source), { source }),
      renderFilterLink("Only this field", field, { field }),
      text.length <= MAX_OVERRIDE_VALUE_LENGTH &&
        renderButton(isNull ? "Mark as real" : "Mark as null", overrideStatus, { variant: "quiet" }),
    ),
  );
}

function renderActiveFilters(query) {
  const chips = Object.entries(FILTER_LABELS).flatMap(([name, label]) =>
    query.getAll(name).map((value) => {
      const text = `${label}: ${name === "source" ? getFileName(value) : getTermLabel(value)}`;
      const href = buildFilterUrl({ [name]: query.getAll(name).filter((other) => other !== value) });
      return h("a.chip", { href, "aria-label": `Remove the filter ${text}` }, h("bdi", text), "×");
    }),
  );
  return chips.length > 0 && h("span.row", chips);
}

function renderFacets(facets, query) {
  const definitions = [
    [
      "entity",
      "Named in these records",
      ({ value, label }) => ({
        entity: [...new Set([...query.getAll("entity"), encodeEntityTerm(value.replace("id:", ""), label)])],
      }),
    ],
    ["source", "Source", ({ value }) => ({ source: value })],
    ["year", "Year", ({ value }) => ({ since: value, until: value })],
    ["format", "Format", ({ value }) => ({ format: value })],
  ];
  const sections = definitions
    .filter(([name]) => facets[name]?.length)
    .map(([name, title, buildFilters]) => {
      function renderFacet(facet) {
        const label = name === "source" ? getFileName(facet.label) : facet.label;
        const link = h(
          "a",
          { href: buildFilterUrl(buildFilters(facet)), title: stripUploadPrefix(facet.label) },
          h("bdi", label),
        );
        return h("li", link, h("span.dim", formatNumber(facet.count)));
      }
      const isLong = facets[name].length > MAX_FACET_VALUES;
      return h(
        "section.facet",
        { "aria-label": title },
        h("h3", title),
        h(isLong ? "ul.list.short" : "ul.list", facets[name].map(renderFacet)),
      );
    });
  return sections.length > 0 && h("div.card.stack", sections);
}

function renderFilterForm(query) {
  const renderInput = (name, placeholder) =>
    renderLabeled(FILTER_LABELS[name], h("input", { name, placeholder, value: query.get(name), spellcheck: "false" }));
  let addedEntity = "";
  const form = renderForm(
    "form.stack",
    (filters) => navigate(buildFilterUrl({ ...filters, entity: [...query.getAll("entity"), addedEntity] })),
    renderLabeled(
      "Names this entity, under any spelling",
      renderTermPicker("Entity", "", (term) => (addedEntity = term)),
    ),
    renderInput("source", "A file, a folder or *.pdf"),
    renderInput("field", "A column or a tag"),
    h("div.input-pair", renderInput("since", "2019"), renderInput("until", "2021-06-30")),
    h("button.plain", "Apply"),
  );
  return renderCard("Filters", form);
}

async function renderMatchingEntities(q) {
  const entities = await fetchJson("suggest", { q, limit: 5 }).catch(() => []);
  const items = entities.map((entity) =>
    h(
      "li",
      h("div", renderEntityNode(entity), h("small.dim", entity.description)),
      h("span.dim", formatNumber(entity.mentions)),
    ),
  );
  return items.length > 0 && renderCard("Entities", h("ul.list", items));
}
