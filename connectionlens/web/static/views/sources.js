import { fetchJson, postJson } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { renderDropZone } from "../lib/drop_zone.js";
import { pollJobs } from "../lib/jobs.js";
import { renderTable } from "../lib/table.js";
import { formatCount, formatTimestamp, getDirectory, getFileName, stripUploadPrefix } from "../lib/text.js";
import { confirmRemoval, renderBadge, renderButton, renderEmptyState, renderHeading } from "../lib/widgets.js";

const MAX_PAGE_SIZE = 1000;
const CHECKSUM_PREFIX_LENGTH = 8;
const BADGE_VARIANTS = { loaded: "success", partial: "warning", failed: "error" };

const COLUMNS = [
  { key: "source", title: "File", render: renderFileCell },
  {
    key: "status",
    title: "Status",
    width: "6.5rem",
    choices: Object.keys(BADGE_VARIANTS),
    render: (row) => renderBadge(row.status, BADGE_VARIANTS[row.status]),
  },
  { key: "format", title: "Format", width: "6.5rem", render: (row) => [row.format, h("small.dim", row.encoding)] },
  { key: "nodes", title: "Nodes", width: "6rem", isNumeric: true },
  { key: "loaded", title: "Added", width: "10rem", isNumeric: true, render: (row) => formatTimestamp(row.loaded) },
  { title: "Actions", width: "5.5rem", render: renderRemoveButton },
];

export function renderSourcesView() {
  return [
    renderHeading("Sources", "Every file that was added, and what could not be read."),
    renderDropZone(),
    renderTable({
      path: "sources",
      columns: COLUMNS,
      nouns: ["source", "sources"],
      renderTools: renderRemoveAllButton,
      renderEmpty: () => renderEmptyState("No file has been added yet."),
    }),
  ];
}

function renderFileCell({ source, problem, copies, version, checksum }) {
  const path = stripUploadPrefix(source);
  const directory = getDirectory(source);
  const copyPaths = copies.map(stripUploadPrefix);
  const versionLabel = [`version ${version}`, checksum?.slice(0, CHECKSUM_PREFIX_LENGTH)].filter(Boolean).join(" · ");
  return [
    h("b", h("bdi", getFileName(source))),
    version && [" ", renderBadge(versionLabel)],
    h("small.dim", path === source ? directory : `Uploaded${directory && ` in ${directory}`}`),
    copies.length > 0 &&
      h("small.dim.clamped", { title: copyPaths.join("\n") }, `Same content: ${copyPaths.join("; ")}`),
    problem && h("p.problem", problem),
  ];
}

async function removeSources(rows) {
  const name = rows.length === 1 ? getFileName(rows[0].source) : formatCount(rows.length, "source");
  const copyCount = rows.reduce((sum, row) => sum + row.copies.length, 0);
  const consequence = [
    "The text is erased, with the names and links that came only from it. ",
    copyCount > 0 && `This includes ${formatCount(copyCount, "other file")} with the same content. `,
    "This cannot be undone.",
  ];
  if (!(await confirmRemoval(name, consequence))) return;
  const paths = rows.map((row) => row.source);
  await postJson("remove", paths);
  await pollJobs();
}

function renderRemoveButton(row) {
  return renderButton("Remove", () => removeSources([row]), {
    variant: "quiet",
    "aria-label": `Remove ${getFileName(row.source)}`,
  });
}

/** Render a button that removes all rows that match `filters`, such as a directory or the failed files. */
function renderRemoveAllButton(filters, total) {
  async function removeMatchingSources() {
    const rows = [];
    for (let offset = 0; offset < total; offset += MAX_PAGE_SIZE) {
      rows.push(...(await fetchJson("sources", { filter: filters, offset, limit: MAX_PAGE_SIZE })).rows);
    }
    await removeSources(rows);
  }
  return filters.length > 0 && total > 1 && renderButton("Remove these", removeMatchingSources, { variant: "quiet" });
}
