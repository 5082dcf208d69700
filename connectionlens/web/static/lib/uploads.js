// Uploads files one after another, and reports those that did not arrive.

import { createProgressBar, jobSlot, renderProblemList, showNotice, uploadSlot } from "./activity.js";
import { uploadFile } from "./api.js";
import { h, setChildren } from "./dom.js";
import { getStopSignal, pollJobs, stopJobs } from "./jobs.js";
import { formatCount } from "./text.js";
import { renderButton, renderError, renderWarning } from "./widgets.js";

const MAX_UPLOAD_BYTES = 2e9;
const INTERRUPTED_COUNT_KEY = "interruptedUploadCount";

let uploadQueue = Promise.resolve();
/** The number of queued files that the server has not confirmed and that were not reported as failed. */
let pendingFileCount = 0;

/** Queue `files`, which are `[path, File]` pairs. `rules` is a File too. */
export function queueUploads(files, { encoding, rules }) {
  if (!files.length) return showNotice(renderWarning(h("div", "Nothing was added: the folder contains no file.")));
  const signal = getStopSignal();
  const uploadOptions = () => (encoding || rules) && uploadFile("options", { encoding }, rules, undefined, signal);
  pendingFileCount += files.length;
  uploadQueue = uploadQueue.then(uploadOptions).then(
    (optionsId) => uploadBatch(files, optionsId, signal),
    (error) => {
      pendingFileCount -= files.length;
      showNotice(renderError(h("div", `Nothing was added. ${error.message}`)));
    },
  );
}

async function uploadBatch(files, optionsId, signal) {
  const progressBar = createProgressBar(renderButton("Stop uploading", stopJobs));
  const totalBytes = files.reduce((sum, [, file]) => sum + file.size, 1);
  const [startTime, failures] = [Date.now(), []];
  let sentBytes = 0;
  function updateProgress(currentFileBytes) {
    const fraction = (sentBytes + currentFileBytes) / totalBytes;
    const remainingSeconds = fraction && (((Date.now() - startTime) / 1000) * (1 - fraction)) / fraction;
    progressBar.update(`Uploading ${formatCount(files.length, "file")}`, fraction, remainingSeconds);
  }
  setChildren(uploadSlot, progressBar.element);
  for (const [index, [name, file]] of files.entries()) {
    updateProgress(0);
    try {
      if (file.size > MAX_UPLOAD_BYTES) throw new Error("It exceeds the limit of 2 GB. Use `connectionlens load`.");
      const parameters = { name, options: optionsId, more: index + 1 < files.length };
      await uploadFile("sources", parameters, file, updateProgress, signal);
      pendingFileCount -= 1;
    } catch (error) {
      failures.push([name, error.message]);
    }
    sentBytes += file.size;
    if (!jobSlot.firstChild && !signal.aborted) await pollJobs();
  }
  pendingFileCount -= failures.length;
  setChildren(uploadSlot);
  if (failures.length)
    showNotice(
      renderError(h("div", `${formatCount(failures.length, "file")} not uploaded.`, renderProblemList(failures))),
    );
  pollJobs();
}

/** Ask before the page is closed during an upload. If it is closed, report the lost files at the next page load. */
export function trackInterruptedUploads() {
  addEventListener("beforeunload", (event) => pendingFileCount && event.preventDefault());
  addEventListener("pagehide", () => pendingFileCount && localStorage.setItem(INTERRUPTED_COUNT_KEY, pendingFileCount));
  const lostCount = Number(localStorage.getItem(INTERRUPTED_COUNT_KEY));
  localStorage.removeItem(INTERRUPTED_COUNT_KEY);
  if (!lostCount) return;
  const advice = "Add the same files again; those that arrived are skipped.";
  showNotice(
    renderError(h("div", `The upload was interrupted: ${formatCount(lostCount, "file")} not uploaded. ${advice}`)),
  );
}
