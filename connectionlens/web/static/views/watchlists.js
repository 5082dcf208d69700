import { fetchJson, postJson, sendDelete } from "../lib/api.js";
import { renderNoResult } from "../lib/completeness.js";
import { h, joinIsolated, renderCheckbox, renderLabeled, renderLink, renderSelect } from "../lib/dom.js";
import { dispatchGraphChange } from "../lib/events.js";
import { renderMatchLink } from "../lib/evidence.js";
import { buildUrl, navigate } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { formatCount, formatTimestamp, getFileName, renderWrappingPath, stripUploadPrefix } from "../lib/text.js";
import {
  confirmRemoval,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderHeading,
  renderTabs,
  showDialog,
} from "../lib/widgets.js";

const HIT_SELECTIONS = { "": "All hits", new: "New", dismissed: "Dismissed" };

const COLUMNS = [
  {
    key: "name",
    title: "Listed name",
    render: (hit) => [h("bdi", hit.name), " ", hit.new && renderBadge("new", "success"), h("small.dim", hit.watchlist)],
  },
  { key: "match", title: "Match", width: "28%", render: renderMatch },
  { key: "score", title: "Score", width: "4.5rem", isNumeric: true, render: (hit) => hit.score.toFixed(2) },
  { key: "sources", title: "Sources", render: renderSources },
  {
    key: "first_seen",
    title: "First seen",
    width: "7.5rem",
    isNumeric: true,
    render: (hit) => formatTimestamp(hit.first_seen),
  },
  { title: "Actions", width: "5.5rem", render: renderDismissButton },
];

function renderMatch({ id, type, match, reason, status }) {
  const label = id ? renderMatchLink({ id, type, match }) : match;
  return [label, " ", status !== "current" && renderBadge(status, "warning"), h("small.dim", reason)];
}

/** List the file names, with those that make the hit new first and in bold. */
function renderSources({ sources, new_sources }) {
  const labels = [...new Set([...new_sources, ...sources])].map((path) =>
    h(new_sources.includes(path) ? "b" : "span", renderWrappingPath(getFileName(path))),
  );
  return h("div.clamped", { title: sources.map(stripUploadPrefix).join("\n") }, joinIsolated(labels));
}

function renderDismissButton({ hit, dismissed }) {
  const toggleDismissal = () => postJson("watchlists/dismiss", { hit, undo: dismissed }).then(dispatchGraphChange);
  return renderButton(dismissed ? "Restore" : "Dismiss", toggleDismissal, { variant: "quiet" });
}

/** Render a button that saves the uploaded list `listId` as a watchlist. */
export function renderWatchButton(listId) {
  async function saveWatchlist() {
    const content = [
      renderLabeled("Name of the watchlist", h("input", { name: "name", required: true })),
      renderCheckbox("Replace the watchlist of this name, keeping its dismissals", { name: "replace", value: "true" }),
    ];
    const values = await showDialog("Screen this list after each load", content, "Save");
    if (!values) return;
    const { watchlist } = await postJson("watchlists", { ...values, list_id: listId });
    navigate(buildUrl("/watchlists", { name: watchlist }));
  }
  return renderButton("Save as a watchlist", saveWatchlist, { variant: "primary" });
}

export async function renderWatchlistsView(query) {
  const [name, selection] = [query.get("name"), query.get("hits") ?? ""];
  const watchlists = await fetchJson("watchlists");
  const heading = renderHeading(
    "Watchlists",
    "Saved lists of names, screened after each load.",
    h("a.button", { href: "/screen" }, "Add a list"),
  );
  if (!watchlists.length)
    return [
      heading,
      renderEmptyState("There is no watchlist yet.", [
        renderLink("/screen", "Screen a list"),
        ", then save it as a watchlist.",
      ]),
    ];
  const options = watchlists.map(({ watchlist, names }) => [watchlist, `${watchlist} (${formatCount(names, "name")})`]);
  const onchange = ({ target }) => navigate(buildUrl("/watchlists", { name: target.value, hits: selection }));
  const buildTabUrl = (hits) => buildUrl("/watchlists", { name, hits });
  const tabs = Object.fromEntries(Object.entries(HIT_SELECTIONS).map(([hits, label]) => [buildTabUrl(hits), label]));
  const selectedName = name ?? (watchlists.length === 1 && watchlists[0].watchlist);
  async function removeWatchlist() {
    if (!(await confirmRemoval(selectedName, "Its hits and dismissals are deleted too."))) return;
    await sendDelete("watchlists", { name: selectedName });
    navigate("/watchlists");
  }
  return [
    heading,
    h(
      "div.row.spread",
      h(
        "div.row",
        renderSelect([["", "All watchlists"], ...options], selectedName, { "aria-label": "Watchlist", onchange }),
        selectedName && renderButton("Remove this watchlist", removeWatchlist, { variant: "quiet" }),
      ),
      renderTabs("Hits", tabs, buildTabUrl(selection)),
    ),
    renderTable({
      path: "watchlists/hits",
      parameters: { name, new: selection === "new", dismissed: selection === "dismissed" },
      columns: COLUMNS,
      nouns: ["hit", "hits"],
      renderEmpty: () =>
        selection === "dismissed"
          ? renderEmptyState("No hit is dismissed.")
          : renderNoResult(selection ? "No new hit." : "No hit."),
    }),
  ];
}
