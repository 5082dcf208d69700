// Selects files and directories to upload, by drag and drop or with a file dialog.

import { h, renderLabeled, renderLink } from "./dom.js";
import { getViewSignal } from "./router.js";
import { queueUploads } from "./uploads.js";
import { renderButton, reportErrors, showToast } from "./widgets.js";

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

/** By default a browser opens a dropped file, which would run an HTML document's scripts. */
export function blockUnhandledDrops() {
  const isUnhandled = (event) => hasFiles(event) && !event.defaultPrevented && event.target.type !== "file";
  addEventListener("dragover", (event) => isUnhandled(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!isUnhandled(event)) return;
    event.preventDefault();
    showToast(h("span", "Nothing was added. Drop files on the ", renderLink("/sources", "Sources page"), "."));
  });
}

export function renderDropZone() {
  const encodingInput = h("input", { placeholder: "Detected; or cp1251, sjis…", spellcheck: "false" });
  const rulesInput = h("input", { type: "file", accept: ".toml" });
  const addFiles = (files) => queueUploads(files, { encoding: encodingInput.value.trim(), rules: rulesInput.files[0] });
  const zone = h(
    "div.drop",
    h("strong", "Drop files or folders here"),
    h("p.dim", "PDF, Word, spreadsheets, CSV, e-mail, HTML, XML, JSON, RDF, text and archives, of up to 2 GB each."),
    h(
      "div.row",
      renderFileButton("Choose files", { multiple: true }, addFiles, "primary"),
      renderFileButton("Choose a folder", { webkitdirectory: true }, addFiles),
    ),
    h(
      "details",
      h("summary.dim", "Options for the next files"),
      h(
        "div.row.options",
        renderLabeled("Encoding (--encoding)", encodingInput),
        renderLabeled("Rules file (--rules)", rulesInput),
      ),
    ),
  );
  // Listen on the whole window in the capture phase, which precedes `blockUnhandledDrops`.
  const addListener = (type, listener) => addEventListener(type, listener, { signal: getViewSignal(), capture: true });
  addListener("dragover", (event) => zone.classList.toggle("over", hasFiles(event)));
  addListener("dragleave", () => zone.classList.remove("over"));
  addListener("drop", (event) => {
    if (!hasFiles(event) || event.target === rulesInput) return;
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const entries = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const fileLists = entries.map(([entry, file]) => (entry?.isDirectory ? listFiles(entry) : [[file.name, file]]));
    reportErrors(async () => addFiles((await Promise.all(fileLists)).flat()));
  });
  return zone;
}

function renderFileButton(text, attributes, onFiles, variant) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    onFiles([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  });
  return [input, renderButton(text, () => input.click(), { variant })];
}

/** Return a `[path, File]` pair for each file at or below the FileSystemEntry `entry`. */
async function listFiles(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise((...callbacks) => entry.file(...callbacks))]];
  const [reader, fileLists] = [entry.createReader(), []];
  // `readEntries` returns about 100 entries per call.
  for (let batch; (batch = await new Promise((...callbacks) => reader.readEntries(...callbacks))).length;) {
    fileLists.push(await Promise.all(batch.map(listFiles)));
  }
  return fileLists.flat(2);
}
