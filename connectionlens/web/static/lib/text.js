// Formatting of numbers, dates, paths and highlighted text.

import { h } from "./dom.js";

export const formatNumber = (value) => value.toLocaleString("en");

export const formatPercent = (fraction) =>
  fraction > 0 && fraction < 0.005 ? "<1%" : `${Math.round(100 * fraction)}%`;

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

export function formatDuration(seconds) {
  if (seconds < 90) return `${Number(seconds.toPrecision(2))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const formatTimestamp = (iso) =>
  new Date(iso.replace(/([+-]\d\d)$/, "$1:00")).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const formatAmount = (amount, currency) => `${formatNumber(Number(amount))} ${currency ?? ""}`.trim();

/** Render a relation's ISO dates, either of which may be missing. */
export function renderPeriod({ start, end }) {
  const [startDate, endDate] = [start, end].map((date) => h("time", date));
  if (start && end) return start === end ? startDate : [startDate, " to ", endDate];
  return start ? ["from ", startDate] : end && ["until ", endDate];
}

export const getFileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** Remove the temporary directory from an upload's path, as `strip_upload_prefix` does on the server. */
export const stripUploadPrefix = (path) => path.replace(/^.*uploads\/\d{8}-\d{6}-\w+\//, "");

export const getDirectory = (path) => stripUploadPrefix(path).slice(0, -getFileName(path).length);

/** Let a path or a file name wrap after a separator, and not within a word. */
export const renderWrappingPath = (path) => path.split(/(?<=[/._])/).map((part) => [part, h("wbr")]);

export const truncateText = (text, maxLength) =>
  text.length > maxLength ? `${[...text].slice(0, maxLength).join("")}…` : text;

/** Return the last two named components of a field path. */
export const shortenFieldPath = (path) =>
  path
    .split("/")
    .filter((component) => component && !["items", "*"].includes(component))
    .slice(-2)
    .join("/") || path;

/**
 * Split `text` into strings and elements. Each of `spans` is `[start, end, wrap]`, and each of `highlights` is a
 * `[start, end]` to put in `<mark>`, which may cross spans. A range is clipped where it overlaps an earlier one.
 * Offsets are in code points, as on the server, not in UTF-16 units.
 */
export function markText(text, highlights, spans = []) {
  const characters = [...text];
  const sliceText = (start, end) => characters.slice(start, end).join("");
  const marks = highlights.map(([start, end]) => [start, end, (content) => h("mark", content)]);
  return wrapRanges(0, characters.length, spans, (start, end) => wrapRanges(start, end, marks, sliceText));
}

function wrapRanges(start, end, ranges, renderSlice) {
  const parts = [];
  let offset = start;
  for (const [rangeStart, rangeEnd, wrap] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const [clippedStart, clippedEnd] = [Math.max(rangeStart, offset), Math.min(rangeEnd, end)];
    if (!(clippedStart < clippedEnd)) continue;
    parts.push(renderSlice(offset, clippedStart), wrap(renderSlice(clippedStart, clippedEnd)));
    offset = clippedEnd;
  }
  return [...parts, renderSlice(offset, end)].flat();
}

/** Return the code point span of each occurrence of `substring` in `text`. */
export function findSpans(text, substring) {
  if (!substring) return [];
  const length = [...substring].length;
  let offset = -length;
  const prefixes = text.split(substring).slice(0, -1);
  return prefixes.map((prefix) => [(offset += length + [...prefix].length), offset + length]);
}

/** Remove case and accents. Each UTF-16 unit gives one unit, so offsets stay valid. */
const foldText = (text) => text.replace(/[^]/g, (unit) => unit.toLowerCase().normalize("NFD")[0]);

/** Highlight `name` in `text`, dropping the start of `text` if more than `maxPrefixLength` characters precede it. */
export function markExcerpt(text, name, maxPrefixLength = 40) {
  const nameIndex = foldText(text).indexOf(foldText(name));
  const spelling = nameIndex < 0 ? name : text.slice(nameIndex, nameIndex + name.length);
  const start = nameIndex > maxPrefixLength ? text.lastIndexOf(" ", nameIndex - maxPrefixLength / 2) + 1 : 0;
  const excerpt = start ? `… ${text.slice(start)}` : text;
  return text === spelling ? text : markText(excerpt, findSpans(excerpt, spelling));
}
