// Entry point: the route table, the search box, and the page-wide banners.

import { storeToken } from "./lib/api.js";
import { startCompletenessBanner } from "./lib/completeness.js";
import { blockUnhandledDrops } from "./lib/drop_zone.js";
import { pollJobs } from "./lib/jobs.js";
import { createEntityPicker } from "./lib/picker.js";
import { buildUrl, navigate, startRouter } from "./lib/router.js";
import { trackInterruptedUploads } from "./lib/uploads.js";
import { renderCasesView } from "./views/cases.js";
import { renderConnectView } from "./views/connect.js";
import { renderDecisionsView } from "./views/decisions.js";
import { renderDuplicatesView } from "./views/duplicates.js";
import { renderEntitiesView } from "./views/entities.js";
import { renderEntityView } from "./views/entity.js";
import { renderNullsView } from "./views/nulls.js";
import { renderOverlapView } from "./views/overlap.js";
import { renderOverviewView } from "./views/overview.js";
import { renderPathsView } from "./views/paths.js";
import { renderRecordView } from "./views/record.js";
import { renderRelationsView } from "./views/relations.js";
import { renderSchemaView } from "./views/schema.js";
import { renderScreenView } from "./views/screen.js";
import { renderSearchView } from "./views/search.js";
import { renderSourcesView } from "./views/sources.js";
import { renderCheckView } from "./views/tables/check.js";
import { renderLinkView } from "./views/tables/link.js";
import { renderPrepareView } from "./views/tables/prepare.js";
import { renderProfileView } from "./views/tables/profile.js";
import { renderTablesView } from "./views/tables/table_page.js";
import { renderTiesView } from "./views/ties.js";
import { renderWatchlistsView } from "./views/watchlists.js";

const VIEWS = {
  "/": renderOverviewView,
  "/cases": renderCasesView,
  "/connect": renderConnectView,
  "/entities": renderEntitiesView,
  "/entity": renderEntityView,
  "/overlap": renderOverlapView,
  "/paths": renderPathsView,
  "/record": renderRecordView,
  "/relations": renderRelationsView,
  "/review": renderDuplicatesView,
  "/review/log": renderDecisionsView,
  "/review/nulls": renderNullsView,
  "/schema": renderSchemaView,
  "/screen": renderScreenView,
  "/search": renderSearchView,
  "/sources": renderSourcesView,
  "/tables": renderTablesView,
  "/tables/check": renderCheckView,
  "/tables/link": renderLinkView,
  "/tables/prepare": renderPrepareView,
  "/tables/profile": renderProfileView,
  "/ties": renderTiesView,
  "/watchlists": renderWatchlistsView,
};

function mountSearchBox(form) {
  const { element, input } = createEntityPicker("Search", {
    placeholder: "Search names and text  ( / )",
    onPick: ({ id }) => navigate(buildUrl("/entity", { id })),
  });
  form.append(element);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value.trim()) navigate(buildUrl("/search", { q: input.value }));
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
    event.preventDefault();
    input.select();
  });
  addEventListener("lens:view", () => {
    input.value = new URLSearchParams(location.search).get("q") ?? "";
  });
}

storeToken();
mountSearchBox(document.getElementById("search"));
blockUnhandledDrops();
trackInterruptedUploads();
startCompletenessBanner();
startRouter(VIEWS);
pollJobs();
