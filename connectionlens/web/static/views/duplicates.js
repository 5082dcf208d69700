import { fetchJson } from "../lib/api.js";
import { h, joinIsolated, setChildren } from "../lib/dom.js";
import { onGraphChange } from "../lib/events.js";
import { renderEntityNode, renderNodeLink, renderQuotations } from "../lib/evidence.js";
import { recordDecision, undoDecision } from "../lib/review_actions.js";
import { getViewSignal } from "../lib/router.js";
import { renderAsync, renderButton, renderEmptyState, reportErrors, showToast } from "../lib/widgets.js";
import { renderReviewHeading } from "./review.js";

const [BATCH_SIZE, MAX_QUEUE_LENGTH] = [50, 1000];
/** The first query after a decision can be slow on a large graph, so this many pairs are prefetched. */
const PREFETCH_COUNT = 2;
const [MAX_QUOTATIONS, MAX_NEIGHBORS] = [3, 6];

export async function renderDuplicatesView() {
  const [comparison, toolbar] = [h("div"), h("div.row.center")];
  const profileRequests = new Map();
  /** Only decisions made during this visit can be undone and redone from the keyboard. */
  const [undoStack, redoStack] = [[], []];
  let pairs = [];
  let pairIndex = 0;
  let isPending = false;

  function fetchProfile({ id }) {
    if (!profileRequests.has(id)) {
      profileRequests.set(id, fetchJson("show", { name: `id:${id}`, limit: MAX_NEIGHBORS }));
      profileRequests.get(id).catch(() => profileRequests.delete(id));
    }
    return profileRequests.get(id);
  }

  async function loadQueue() {
    pairs = await fetchJson("review/queue", { limit: Math.min(MAX_QUEUE_LENGTH, pairIndex + BATCH_SIZE) });
    showPair(pairIndex);
  }

  function showPair(index) {
    pairIndex = Math.max(0, Math.min(index, pairs.length - 1));
    const pair = pairs[pairIndex];
    for (const button of pairButtons) button.disabled = !pair;
    setChildren(
      comparison,
      pair ? renderPair(pair, pairIndex, fetchProfile) : renderEmptyState("No likely duplicate is left to decide."),
    );
    for (const { left, right } of pairs.slice(pairIndex + 1, pairIndex + 1 + PREFETCH_COUNT))
      [left, right].forEach(fetchProfile);
  }

  /** Ignore a key press while a request is pending, so that it cannot decide a pair that is not displayed yet. */
  function renderShortcutButton(text, key, action, variant) {
    async function onClick() {
      if (isPending) return;
      isPending = true;
      await action().finally(() => (isPending = false));
    }
    return renderButton([text, h("kbd", key.toUpperCase())], onClick, { variant, "aria-keyshortcuts": key });
  }

  async function decidePair(action) {
    const { left, right } = pairs[pairIndex];
    undoStack.push(await recordDecision(action, { entity: left.id, other: right.id }));
    redoStack.length = 0;
    for (const { id } of [left, right]) profileRequests.delete(id);
    await loadQueue();
  }

  async function reloadAll() {
    profileRequests.clear();
    await loadQueue();
  }

  async function undoLastDecision() {
    const decision = undoStack.findLast(({ undone }) => !undone);
    if (!decision) return showToast("Nothing was decided on this page. Undo earlier decisions under Decisions.");
    await undoDecision(decision);
    redoStack.push(decision);
    await reloadAll();
  }

  async function redoLastDecision() {
    if (!redoStack.length) return showToast("There is nothing to redo.");
    undoStack.push(await redoStack.pop().redo());
    await reloadAll();
  }

  async function skipPair() {
    if (pairIndex + 1 === pairs.length) await loadQueue();
    showPair(pairIndex + 1);
  }

  const pairButtons = [
    renderShortcutButton("The same", "y", () => decidePair("merge"), "primary"),
    renderShortcutButton("Different", "n", () => decidePair("split")),
    renderShortcutButton("Skip", "j", skipPair),
    renderShortcutButton("Back", "k", async () => showPair(pairIndex - 1)),
  ];
  setChildren(
    toolbar,
    pairButtons,
    renderShortcutButton("Undo", "u", undoLastDecision),
    renderShortcutButton("Redo", "r", redoLastDecision),
  );

  function onKeyDown(event) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
    [...toolbar.children].find((button) => button.ariaKeyShortcuts === event.key.toLowerCase())?.click();
  }
  addEventListener("keydown", onKeyDown, { signal: getViewSignal() });
  onGraphChange(() => isPending || reportErrors(reloadAll));
  await loadQueue();
  return [
    renderReviewHeading("Names that may be one entity, the most useful first. Decisions outlive reloads."),
    toolbar,
    comparison,
  ];
}

function renderPair({ left, right, type, confidence, reasons }, index, fetchProfile) {
  const renderCandidate = (entity) =>
    h(
      "section.card",
      h("h2.name", renderEntityNode({ ...entity, type })),
      renderAsync(() => fetchProfile(entity).then(renderProfileSummary)),
    );
  return [
    h("p.center", { role: "status" }, h("b", `Pair ${index + 1}, score ${confidence.toFixed(2)}`), `: ${reasons}`),
    h("div.halves.pair", renderCandidate(left), renderCandidate(right)),
  ];
}

function renderProfileSummary({ entities: [{ sources, spellings, mentions }] }) {
  const neighbors = sources.flatMap((source) => source.neighbours).slice(0, MAX_NEIGHBORS);
  const neighborItems = neighbors.map(({ node }) => h("li", renderNodeLink(node)));
  const edgesByQuotation = new Map(sources.flatMap((source) => source.mentions).map((edge) => [edge.quotation, edge]));
  return [
    h("p.dim.clamped", `Mentions: ${mentions}. Written: `, joinIsolated(spellings)),
    renderQuotations([...edgesByQuotation.values()].slice(0, MAX_QUOTATIONS)),
    neighbors.length > 0 && [h("h3", "Named beside"), h("ul.list", neighborItems)],
  ];
}
