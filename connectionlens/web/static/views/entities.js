import { renderNoResult } from "../lib/completeness.js";
import { renderLink } from "../lib/dom.js";
import { ENTITY_TYPES, renderEntityNode } from "../lib/evidence.js";
import { renderTable } from "../lib/table.js";
import { renderHeading } from "../lib/widgets.js";

const COLUMNS = [
  { key: "name", entityKey: "id", title: "Name", render: renderEntityNode },
  { key: "type", title: "Type", width: "10rem", choices: ENTITY_TYPES },
  { key: "mentions", title: "Mentions", width: "7.5rem", isNumeric: true },
  { key: "relations", title: "Related to", width: "7.5rem", isNumeric: true },
  { key: "sources", title: "Sources", width: "7rem", isNumeric: true },
];

export function renderEntitiesView() {
  const renderEmpty = () => renderNoResult("No name has been found.", renderLink("/sources", "Add files"));
  return [
    renderHeading(
      "Entities",
      "Who and what the sources name. Sort to rank by mentions, by relations, or by the sources bridged.",
    ),
    renderTable({ path: "entities", columns: COLUMNS, nouns: ["entity", "entities"], renderEmpty }),
  ];
}
