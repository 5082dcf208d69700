import { fetchBlob, fetchJson } from "../lib/api.js";
import { renderPinButton } from "../lib/case_actions.js";
import { h, setChildren } from "../lib/dom.js";
import { renderDot } from "../lib/evidence.js";
import { buildUrl } from "../lib/router.js";
import { findSpans, formatCount, markText, stripUploadPrefix } from "../lib/text.js";
import { renderAsync, renderBadge, renderButton, renderHeading, renderWarning } from "../lib/widgets.js";

/** The number of lines rendered on each side of the cited one, until the user requests all. */
const CONTEXT_LINE_COUNT = 750;
const MAX_INDENT_DEPTH = 8;
const PAGE_LOCATION_PATTERN = /^(?:(.*attachment \d+), )?page (\d+)/;

export async function renderRecordView(query) {
  const record = await fetchJson("record", { id: query.get("id") });
  const [, attachment, page] = PAGE_LOCATION_PATTERN.exec(record.location) ?? [];
  const types = new Set(record.parts.flatMap((node) => node.mentions.map((mention) => mention.type)));
  const legend = h(
    "div.legend",
    [...types].map((type) => h("span", renderDot(type), type)),
    h("span.null", "Grey text is null, and links nothing"),
  );
  const content = h("div.card.flush", h("div.bar", legend), renderOutline(record.parts, query));
  const description = [stripUploadPrefix(record.source), record.location !== record.label && ` · ${record.location}`];
  const pageImage = page && renderAsync(() => renderPageImage(record.checksum, page, attachment));
  return [
    h("div.sticky", renderHeading(record.label, description, renderPinButton({ record: record.id }))),
    record.superseded && renderWarning("A later version or a deletion supersedes this record. It links nothing."),
    pageImage ? h("div.halves", content, h("div.page", pageImage)) : content,
    h("p.dim.checksum", `SHA-256 of the file: ${record.checksum}`),
  ];
}

/** Return the nodes that have a value, and their ancestors below the record. */
function dropEmptyNodes(nodes) {
  const keptIds = new Set();
  for (const node of nodes.toReversed()) {
    if (node.value?.trim() || keptIds.has(node.id)) keptIds.add(node.id).add(node.parent);
  }
  return nodes.filter((node) => keptIds.has(node.id) && (node.parent || node.value));
}

/** Return the spans of `value` that the URL's `quote` or `mark` parameters select. */
function findHighlights(value, query) {
  const spans = query.getAll("mark").map((span) => span.split("-").map(Number));
  return spans.length ? spans : findSpans(value, query.get("quote")).slice(0, 1);
}

function renderOutline(allNodes, query) {
  const nodes = dropEmptyNodes(allNodes);
  const citedNode = nodes.find((node) => node.id === query.get("id"));
  const citedIndex = Math.max(0, nodes.indexOf(citedNode));
  const highlights = findHighlights(citedNode?.value ?? "", query);
  function renderLines(shownNodes) {
    const lines = shownNodes.map((node) => renderLine(node, node === citedNode ? highlights : null));
    return h("dl.outline", lines);
  }
  const nearbyNodes = nodes.slice(Math.max(0, citedIndex - CONTEXT_LINE_COUNT), citedIndex + CONTEXT_LINE_COUNT);
  const showAllButton = renderButton(`Show all ${formatCount(nodes.length, "line")}`, () =>
    setChildren(container, renderLines(nodes)),
  );
  const container = h(
    "div",
    nearbyNodes.length < nodes.length && h("div.bar", showAllButton),
    renderLines(nearbyNodes),
  );
  const scrollToCitation = () =>
    (container.querySelector("mark") ?? container.querySelector(".cited"))?.scrollIntoView({ block: "nearest" });
  // After Back, the router restores the previous position instead.
  if (!history.state?.scrollY) requestAnimationFrame(scrollToCitation);
  return container;
}

/** `highlights` is null unless `node` is the cited one. */
function renderLine(node, highlights) {
  const style = { paddingLeft: `${0.9 * Math.max(0, Math.min(node.depth, MAX_INDENT_DEPTH) - 1)}rem` };
  const name = h("dt", { style, title: node.location }, node.name);
  const line = node.value?.trim()
    ? h("div", name, renderValue(node, highlights ?? []))
    : h("div.branch", name, h("dd"));
  line.classList.toggle("cited", highlights !== null);
  return line;
}

function renderValue({ value, status, reason, silent, mentions }, highlights) {
  const renderMention = (text, { entity, type }) =>
    h("a.mention", { href: buildUrl("/entity", { id: entity }), "data-kind": type, title: type }, text);
  const spans = [
    ...mentions.map((mention) => [mention.start, mention.end, (text) => renderMention(text, mention)]),
    ...silent.map(([start, end]) => [start, end, (text) => h("span.null", text)]),
  ];
  const parts = markText(value, highlights, spans);
  parts[0] = parts[0].trimStart();
  parts[parts.length - 1] = parts.at(-1).trimEnd();
  const statusBadge = status && status !== "real" && [" ", h("span", { title: reason }, renderBadge(status))];
  return h("dd", h(status === "null" ? "span.null" : "span", parts), statusBadge);
}

async function renderPageImage(checksum, page, attachment) {
  const src = URL.createObjectURL(await fetchBlob(`pages/${checksum}/${page}`, { attachment }));
  return h("img", { src, alt: `Page ${page} of the file`, onload: () => URL.revokeObjectURL(src) });
}
