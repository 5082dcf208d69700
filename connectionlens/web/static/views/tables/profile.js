import { fetchJson } from "../../lib/api.js";
import { h, joinIsolated } from "../../lib/dom.js";
import { renderStaticTable } from "../../lib/table.js";
import { formatNumber, formatPercent, truncateText } from "../../lib/text.js";
import { renderAsync, renderBadge } from "../../lib/widgets.js";
import { defineTableView } from "./table_page.js";

const MAX_EXAMPLES = 3;
const MAX_EXAMPLE_LENGTH = 40;

const COLUMNS = [
  {
    title: "Column",
    width: "20%",
    render: ({ column, type, key }) => [
      h("b", column),
      " ",
      key && renderBadge("key", "success"),
      h("small.dim", type),
    ],
  },
  {
    title: "Missing",
    width: "6rem",
    isNumeric: true,
    render: (column) => formatPercent(column.missing / (column.rows || 1)),
  },
  { key: "distinct", title: "Distinct", width: "6rem", isNumeric: true },
  {
    title: "Values",
    render: (column) => (column.numbers ? renderHistogram(column.numbers) : renderTopValues(column.commonest)),
  },
  { title: "Problems", render: renderProblems },
];

export const renderProfileView = defineTableView((table) =>
  renderAsync(async () => {
    const { columns, quality, notes } = await fetchJson("tables/profile", { table });
    const scores = Object.entries(quality).map(([dimension, score]) =>
      h("div.card", h("strong", formatPercent(score)), dimension),
    );
    const noteItems = notes.map((note) => h("li", note));
    return [h("div.statistics", scores), renderStaticTable(COLUMNS, columns), h("ul.dim", noteItems)];
  }),
);

const renderExamples = (values) =>
  joinIsolated(values.slice(0, MAX_EXAMPLES).map((value) => truncateText(value, MAX_EXAMPLE_LENGTH)));

function renderHistogram({ histogram, minimum, median, maximum }) {
  const maxCount = Math.max(...histogram);
  const bars = histogram.map((count) =>
    h("span", { title: formatNumber(count), style: { height: `${(100 * count) / maxCount}%` } }),
  );
  return [
    h("div.histogram", bars),
    h("small.dim", `${formatNumber(minimum)} to ${formatNumber(maximum)}, median ${formatNumber(median)}`),
  ];
}

function renderTopValues(countsByValue) {
  const entries = Object.entries(countsByValue).toSorted((a, b) => b[1] - a[1]);
  return entries
    .slice(0, MAX_EXAMPLES)
    .map(([value, count]) =>
      h("div", h("bdi", truncateText(value, MAX_EXAMPLE_LENGTH)), h("span.dim", `\u00a0×\u00a0${formatNumber(count)}`)),
    );
}

function renderProblems(column) {
  const listValues = (nulls) => nulls.map(({ value }) => value);
  const problems = [
    ["Disguised nulls", column.disguised, listValues(column.disguised_values)],
    ["Suspected nulls", column.suspected, listValues(column.suspected_values)],
    ["Outliers", column.outliers, column.examples.outliers],
    ["Of another type", column.misfits, column.examples.misfits],
    ["Spelling variants", column.variants, column.examples.variants],
  ];
  return problems
    .filter(([, count]) => count)
    .map(([label, count, examples = []]) =>
      h("div", `${label}: ${formatNumber(count)}`, h("small.dim", renderExamples(examples))),
    );
}
