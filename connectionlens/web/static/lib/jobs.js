// Polls the server's background jobs, and shows their progress and results.

import { createProgressBar, jobSlot, renderProblemList, showNotice } from "./activity.js";
import { fetchJson, NEVER_ABORTED, postJson, sendDelete } from "./api.js";
import { h, renderLink, setChildren } from "./dom.js";
import { dispatchGraphChange } from "./events.js";
import { buildUrl } from "./router.js";
import { formatCount } from "./text.js";
import { renderButton, renderError, renderWarning } from "./widgets.js";

const POLL_INTERVAL_MS = 400;
const RETRY_INTERVAL_MS = 2000;

let stopController = new AbortController();
let pollTimer;
/** The storage key of the server run whose job is shown. It changes with the token when the server restarts. */
let activeRunKey;

/** Return a signal that is aborted by the next `stopJobs`. */
export const getStopSignal = () => stopController.signal;

/** Stop the jobs, and the pending uploads, which would start new ones. */
export function stopJobs() {
  stopController.abort();
  stopController = new AbortController();
  return sendDelete("jobs");
}

const stopButton = renderButton("Stop", stopJobs);
const progressBar = createProgressBar(h("small.dim", "Until it ends, answers can be slow and incomplete."), stopButton);

/** Run the unfinished stages. `language`, if given, is read with the default model. */
export const finishStages = (language) => postJson(buildUrl("extract", { language })).then(pollJobs);

/** The last line of `message` is a command, which the button replaces. A one-line message has no such remedy. */
function renderPendingLanguage([language, message]) {
  const cause = message.split("\n").slice(0, -1).join(" ");
  async function retryExtraction() {
    await finishStages(language);
    paragraph.remove();
  }
  const retryButton = cause && renderButton("Try the default model", retryExtraction, { variant: "quiet" });
  const paragraph = h(
    "p",
    cause || message,
    " That text is searchable, but its names are not found yet. ",
    retryButton,
  );
  return paragraph;
}

function renderJobResult({ action, state, error, report }) {
  const caveat = action === "load" && " Files that Sources does not list were not loaded.";
  if (state === "failed") return renderError(h("div", error, caveat));
  if (state === "stopped") return renderWarning(h("div", "Stopped.", caveat));
  if (action === "remove") return h("div.notice.success", h("div", "The removal is done."));
  const problems = [
    ...Object.entries(report.failed),
    ...Object.entries(report.partial),
    ...report.unlinked.map(({ source, field }) => [source, `Most values of ${field} refer to no loaded record.`]),
    ...report.unused_rules.map((path) => [path, "This rule matches no field."]),
  ];
  const pendingLanguages = Object.entries(report.pending).map(renderPendingLanguage);
  const duplicateCount = report.copies.length + report.unchanged.length;
  const failedCount = Object.keys(report.failed).length;
  const counts = [
    `${formatCount(report.loaded.length, "file")} loaded`,
    duplicateCount > 0 && `${duplicateCount} already in the graph`,
    failedCount > 0 && `${failedCount} failed`,
  ];
  const summary = action === "load" ? counts.filter(Boolean).join(", ") : "Processing has ended";
  const hitCount = Object.values(report.watchlist_hits).reduce((sum, count) => sum + count, 0);
  const hitsLink = hitCount > 0 && [
    renderLink("/watchlists?hits=new", h("b", formatCount(hitCount, "new watchlist hit"))),
    ". ",
  ];
  const content = h(
    "div",
    `${summary}. `,
    hitsLink,
    renderLink("/sources", "See the sources"),
    renderProblemList(problems),
    pendingLanguages,
  );
  return problems.length || pendingLanguages.length || hitCount
    ? renderWarning(content)
    : h("div.notice.success", content);
}

function schedulePoll(delayMs) {
  clearTimeout(pollTimer);
  pollTimer = setTimeout(pollJobs, delayMs);
}

/** Poll until no job is active. Each result is shown once, even across page reloads. */
export async function pollJobs() {
  const runKey = `lastReportedJob ${localStorage.getItem("token")?.slice(0, 6)}`;
  const getLastReportedId = () => Number(localStorage.getItem(runKey));
  let jobs;
  try {
    jobs = await fetchJson("jobs", { after: getLastReportedId() }, NEVER_ABORTED);
  } catch (error) {
    // With no active job, the view reports the failure.
    if (!activeRunKey) return;
    progressBar.update(`Progress is unknown. ${error.message} Retrying`, null);
    return schedulePoll(RETRY_INTERVAL_MS);
  }
  if (activeRunKey && activeRunKey !== runKey) {
    showNotice(renderWarning(h("div", "The server was restarted during a job. Check the list of sources.")));
    dispatchGraphChange();
  }
  const activeJob = jobs.find((job) => ["waiting", "running"].includes(job.state));
  for (const job of jobs.filter(({ id }) => id > getLastReportedId() && id < (activeJob?.id ?? Infinity))) {
    localStorage.setItem(runKey, job.id);
    showNotice(renderJobResult(job));
    dispatchGraphChange();
  }
  activeRunKey = activeJob && runKey;
  if (!activeJob) return void setChildren(jobSlot);
  if (!jobSlot.firstChild) setChildren(jobSlot, progressBar.element);
  stopButton.hidden = activeJob.action === "remove";
  progressBar.update(stopButton.hidden ? "Removing" : activeJob.stage, activeJob.share, activeJob.seconds_left);
  schedulePoll(POLL_INTERVAL_MS);
}
