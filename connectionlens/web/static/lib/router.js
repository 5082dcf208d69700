// Client-side routing. A view is a function from the URL's query parameters to elements.

import { renderLink, setChildren } from "./dom.js";
import { renderAsync, renderEmptyState, renderHeading } from "./widgets.js";

const SCROLL_SAVE_DELAY_MS = 150;

const main = document.getElementById("main");
let viewsByPath = {};
let viewController = new AbortController();
let scrollTimer;

/** Return a signal that is aborted when the current view is replaced. */
export const getViewSignal = () => viewController.signal;

/** An array value repeats its parameter, and an empty value is omitted. */
export function buildUrl(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value || value === 0));
  return query.size ? `${path}?${query}` : path;
}

/** Return the current URL with the parameters in `changes` replaced. */
export function buildCurrentUrl(changes) {
  const query = new URLSearchParams(location.search);
  const parameters = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return buildUrl(location.pathname, { ...parameters, ...changes });
}

/** Update the URL without rendering the view again. */
export const replaceUrlParameters = (changes) => history.replaceState(history.state, "", buildCurrentUrl(changes));

/** Store `changes` in the current history entry, where they survive Back and a reload. */
export const saveViewState = (changes) => history.replaceState({ ...history.state, ...changes }, "");

export function navigate(url) {
  saveViewState({ scrollY });
  history.pushState(null, "", url);
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  renderView();
}

/** Render the current view again, at the same scroll position. */
export function refreshView() {
  saveViewState({ scrollY });
  renderView();
}

function renderView() {
  clearTimeout(scrollTimer);
  viewController.abort();
  viewController = new AbortController();
  const path = location.pathname;
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = `/${path.split("/")[1]}` === tab.pathname ? "page" : null;
  }
  const view = renderAsync(() => (viewsByPath[path] ?? renderNotFound)(new URLSearchParams(location.search)));
  setChildren(main, view);
  if (history.state?.scrollY) restoreScrollPosition(history.state.scrollY);
  dispatchEvent(new Event("lens:view"));
}

const isLoading = () => main.querySelector("[aria-busy]") !== null;

/** The browser restores the position too early: before the view's requests have given the page its height. */
function restoreScrollPosition(position) {
  const observer = new MutationObserver(() => {
    if (isLoading()) return;
    observer.disconnect();
    scrollTo(0, position);
  });
  observer.observe(main, { subtree: true, attributeFilter: ["aria-busy"] });
  getViewSignal().addEventListener("abort", () => observer.disconnect());
}

const renderNotFound = () => [
  renderHeading("Page not found"),
  renderEmptyState("There is no page at this address.", renderLink("/", "Go to the overview")),
];

export function startRouter(views) {
  viewsByPath = views;
  history.scrollRestoration = "manual";
  addEventListener("popstate", renderView);
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(() => isLoading() || saveViewState({ scrollY }), SCROLL_SAVE_DELAY_MS);
  });
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[href^='/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(link.href);
  });
  document.querySelector(".skip").addEventListener("click", (event) => {
    event.preventDefault();
    main.focus();
  });
  renderView();
}
