// Data tables. The server sorts, filters and paginates `renderTable`, whose state is kept in the URL.

import { downloadFile, fetchJson } from "./api.js";
import { h, renderSelect, setChildren } from "./dom.js";
import { onGraphChange } from "./events.js";
import { renderTermPicker } from "./picker.js";
import { getViewSignal, replaceUrlParameters } from "./router.js";
import { formatCount, formatNumber } from "./text.js";
import { renderButton, renderEmptyState, renderError } from "./widgets.js";

const DEFAULT_PAGE_SIZE = 50;
const DEBOUNCE_MS = 250;

function renderCell(row, { key, render, isNumeric }) {
  const content = render ? render(row) : isNumeric && row[key] !== null ? formatNumber(row[key]) : row[key];
  return h(isNumeric ? "td.numeric" : "td", [content]);
}

function renderRow(row, columns) {
  const cells = columns.map((column) => renderCell(row, column));
  return h("tr", cells);
}

const renderHeaderCell = ({ width, isNumeric }, content) =>
  h(isNumeric ? "th.numeric" : "th", { scope: "col", style: { width } }, content);

/** Render `rows` without sorting or pagination. See `renderTable` for `columns`. */
export function renderStaticTable(columns, rows) {
  const headerCells = columns.map((column) => renderHeaderCell(column, column.title));
  const bodyRows = rows.map((row) => renderRow(row, columns));
  return h("div.card.flush.scroll", h("table.static", h("thead", h("tr", headerCells)), h("tbody", bodyRows)));
}

/**
 * A column is `{ key, title, width, render(row), isNumeric, choices, entityKey, isFilterable }`. One without `key`
 * contains actions. With `entityKey`, its filter selects entities by that id column instead of matching text.
 * `fixedFilters` always apply. `nouns` are the singular and plural for a row. `renderEmpty` replaces a table that has
 * no rows, and `renderTools(filters, total)` is shown beside the count.
 */
export function renderTable({
  path,
  parameters = {},
  fixedFilters = [],
  defaultSort = "",
  columns,
  nouns,
  renderEmpty,
  renderTools,
  pageSize = DEFAULT_PAGE_SIZE,
}) {
  const query = new URLSearchParams(location.search);
  const state = {
    filter: query.getAll("filter"),
    sort: query.get("sort") ?? defaultSort,
    page: Number(query.get("page")) || 1,
  };
  const buildParameters = () => ({ ...parameters, filter: [...fixedFilters, ...state.filter], sort: state.sort });
  const viewSignal = getViewSignal();
  let requestController = new AbortController();

  const [body, status, pagination] = [h("tbody"), h("div", h("div.loading", "Loading…")), h("div.row")];
  const summary = h("span.row.dim", { role: "status" });
  const headerCells = columns.map(renderSortHeader);
  const downloadCsv = () => downloadFile(`${nouns[1]}.csv`, path, { ...buildParameters(), format: "csv" });
  const head = h("thead", h("tr", headerCells), h("tr.filters", columns.map(renderFilterCell)));
  const card = h(
    "div.card.flush",
    h("div.bar", summary, h("div.row", pagination, renderButton("Download CSV", downloadCsv))),
    h("div.scroll", h("table", head, body)),
    status,
  );
  const container = h("div.table", card);

  function updateState(changes) {
    if (viewSignal.aborted) return;
    Object.assign(state, { page: 1 }, changes);
    replaceUrlParameters({ ...state, page: state.page > 1 && state.page });
    loadRows();
  }

  function renderSortHeader(column) {
    const { key, title, isNumeric } = column;
    const [firstOrder, secondOrder] = isNumeric ? [`-${key}`, key] : [key, `-${key}`];
    const cycleSort = () =>
      updateState({ sort: { [firstOrder]: secondOrder, [secondOrder]: "" }[state.sort] ?? firstOrder });
    return renderHeaderCell(
      column,
      key ? renderButton(title, cycleSort, { variant: "sorter" }) : h("span.visually-hidden", title),
    );
  }

  function renderFilterCell({ key, title, isNumeric, choices, entityKey, isFilterable = !isNumeric }) {
    if (!key || !isFilterable) return h("td");
    const prefix = entityKey ? `${entityKey}@` : key + (choices ? "=" : "~");
    const value = state.filter.find((filter) => filter.startsWith(prefix))?.slice(prefix.length) ?? "";
    let debounceTimer;
    function setFilter(text) {
      const getOtherFilters = () => state.filter.filter((filter) => !filter.startsWith(prefix));
      clearTimeout(debounceTimer);
      debounceTimer = setTimeout(
        () => updateState({ filter: getOtherFilters().concat(text ? prefix + text : []) }),
        DEBOUNCE_MS,
      );
    }
    const label = `Filter by ${title.toLowerCase()}`;
    if (entityKey) return h("td", renderTermPicker(label, value, setFilter, { placeholder: "A name" }));
    const attributes = { "aria-label": label, oninput: ({ target }) => setFilter(target.value) };
    if (choices) return h("td", renderSelect([["", "All"], ...choices], value, attributes));
    return h("td", h("input", { ...attributes, type: "search", placeholder: "Filter", spellcheck: "false", value }));
  }

  async function loadRows() {
    requestController.abort();
    const signal = AbortSignal.any([(requestController = new AbortController()).signal, viewSignal]);
    container.ariaBusy = "true";
    columns.forEach(({ key }, index) => {
      headerCells[index].ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[state.sort] ?? null;
    });
    try {
      const range = { offset: (state.page - 1) * pageSize, limit: pageSize };
      const { rows, total } = await fetchJson(path, { ...buildParameters(), ...range }, signal);
      if (!rows.length && state.page > 1) return updateState({ page: Math.ceil(total / pageSize) || 1 });
      const content = total || state.filter.length || !renderEmpty ? card : await renderEmpty();
      signal.throwIfAborted();
      const rowElements = rows.map((row) => renderRow(row, columns));
      const pager = renderPager(state.page, pageSize, total, (page) => updateState({ page }));
      setChildren(body, rowElements);
      setChildren(status, !total && renderEmptyState("No row matches these filters."));
      setChildren(summary, formatCount(total, ...nouns), renderTools?.(state.filter, total));
      setChildren(pagination, pager);
      if (container.firstChild !== content) setChildren(container, content);
    } catch (error) {
      if (error.name === "AbortError") return;
      setChildren(status, renderError(error.message));
      [body, summary, pagination].forEach((element) => setChildren(element));
    }
    container.ariaBusy = null;
  }

  onGraphChange(loadRows, viewSignal);
  loadRows();
  return container;
}

export function renderPager(page, pageSize, total, onPageChange) {
  const lastPage = Math.ceil(total / pageSize);
  const focusedText = document.activeElement.textContent;
  function renderPageButton(text, targetPage) {
    const button = renderButton(text, () => onPageChange(targetPage), {
      disabled: targetPage < 1 || targetPage > lastPage,
    });
    // The buttons are recreated for each page, so restore the keyboard focus.
    if (text === focusedText) queueMicrotask(() => button.focus({ preventScroll: true }));
    return button;
  }
  const position = h("span.dim", `${formatNumber(page)} of ${formatNumber(lastPage)}`);
  return lastPage > 1 && [renderPageButton("Previous", page - 1), position, renderPageButton("Next", page + 1)];
}
