import { fetchJson } from "../lib/api.js";
import { renderNoResult } from "../lib/completeness.js";
import { h, renderLabeled, renderLink, renderSelect } from "../lib/dom.js";
import { ENTITY_TYPES, renderCitation, renderEntityLink, renderStepBadge } from "../lib/evidence.js";
import { buildUrl, navigate } from "../lib/router.js";
import { renderTable } from "../lib/table.js";
import { encodeEntityTerm } from "../lib/terms.js";
import { renderError, renderHeading } from "../lib/widgets.js";

const PATH_COLUMNS = [
  { key: "from_", entityKey: "from_id", title: "From", render: (row) => renderEntityLink(row.from_id, row.from_) },
  { key: "via", title: "Through" },
  { key: "to", entityKey: "to_id", title: "To", render: (row) => renderEntityLink(row.to_id, row.to) },
  { key: "source", title: "Source", width: "32%", render: renderPathCitations },
  { title: "Actions", width: "6rem", render: renderConnectLink },
];

function renderConnectLink({ from_id, from_, to_id, to }) {
  return renderLink(
    buildUrl("/connect", { name: [encodeEntityTerm(from_id, from_), encodeEntityTerm(to_id, to)] }),
    "Connect",
  );
}

function renderPathCitations({ source, location, node, to_source, to_location, to_node }) {
  const hasSecondLocation = to_source !== source || to_location !== location;
  return [
    renderCitation({ source, location, node }),
    hasSecondLocation && renderCitation({ source: to_source, location: to_location, node: to_node }),
  ];
}

export function renderPathsView(query) {
  const types = { start: query.get("start") ?? "person", end: query.get("end") ?? "organization" };
  return query.has("number") ? renderPathRows(types, query.get("number")) : renderPathKinds(types);
}

function renderPathKinds(types) {
  function renderTypeSelect(label, parameter) {
    const onchange = ({ target }) => navigate(buildUrl("/paths", { ...types, [parameter]: target.value }));
    return renderLabeled(label, renderSelect(ENTITY_TYPES, types[parameter], { onchange }));
  }
  const columns = [
    {
      key: "path",
      title: "Path",
      render: ({ path, number }) => renderLink(buildUrl("/paths", { ...types, number }), path),
    },
    {
      key: "kind",
      title: "Rests on",
      width: "10rem",
      choices: ["relation", "tie", "fields", "co-occurrence"],
      render: (row) => renderStepBadge(row.kind),
    },
    { key: "count", title: "Paths", width: "8rem", isNumeric: true },
  ];
  const description = "The ways in which two types of entity are connected, the most informative first.";
  const renderEmpty = () => renderNoResult("No path leads from one of these types to the other.");
  return [
    renderHeading("Paths", description, renderTypeSelect("From", "start"), renderTypeSelect("To", "end")),
    renderTable({ path: "paths", parameters: types, columns, nouns: ["kind", "kinds"], renderEmpty, pageSize: 12 }),
  ];
}

async function renderPathRows(types, number) {
  const [kind] = (await fetchJson("paths", { ...types, filter: `number=${number}` })).rows;
  const backLink = renderLink(buildUrl("/paths", types), "All kinds of path");
  if (!kind) return [renderHeading("Paths", null, backLink), renderError("The graph has no such kind of path.")];
  const isDirect = kind.path.split(/\] [—←] /).length < 3;
  const columns = PATH_COLUMNS.filter(({ key }) => !isDirect || key !== "via");
  return [
    renderHeading(
      `Paths from ${types.start} to ${types.end}`,
      h("span", renderStepBadge(kind.kind), " ", kind.path),
      backLink,
    ),
    renderTable({ path: `paths/${kind.number}`, parameters: types, columns, nouns: ["path", "paths"] }),
  ];
}
