// HTTP client. The token is kept in local storage, which unlike a cookie is scoped to one port.

import { h } from "./dom.js";
import { buildUrl, getViewSignal, replaceUrlParameters } from "./router.js";

const UNREACHABLE_MESSAGE = "The server does not respond. Is `connectionlens serve` still running?";
const OBJECT_URL_LIFETIME_MS = 60_000;

/** A signal for requests that must outlive the current view. */
export const NEVER_ABORTED = new AbortController().signal;

/** Move the token from the URL to local storage, so that URLs can be shared safely. */
export function storeToken() {
  const token = new URLSearchParams(location.search).get("token");
  if (!token) return;
  localStorage.setItem("token", token);
  replaceUrlParameters({ token: null });
}

const getAuthorization = () => `Bearer ${localStorage.getItem("token")}`;

function parseErrorResponse(status, body) {
  if (status === 500) return new Error("Internal server error. The server's terminal has the details.");
  const { detail } = JSON.parse(body);
  const formatValidationError = ({ loc, msg }) => `${loc.at(-1)}: ${msg}.`;
  return new Error(Array.isArray(detail) ? detail.map(formatValidationError).join(" ") : detail);
}

async function sendRequest(method, path, parameters, { json, signal } = {}) {
  const headers = { Authorization: getAuthorization(), "Content-Type": "application/json" };
  const options = { method, headers, signal, body: JSON.stringify(json) };
  const response = await fetch(buildUrl(`/api/${path}`, parameters), options).catch((error) => {
    throw signal?.aborted ? error : new Error(UNREACHABLE_MESSAGE);
  });
  if (!response.ok) throw parseErrorResponse(response.status, await response.text());
  return response;
}

/** Send a GET request, which by default is aborted when the user leaves the view. */
export const fetchJson = async (path, parameters, signal = getViewSignal()) =>
  (await sendRequest("GET", path, parameters, { signal })).json();

export const postJson = async (path, json, signal) => (await sendRequest("POST", path, {}, { json, signal })).json();

export const sendDelete = (path, parameters) => sendRequest("DELETE", path, parameters);

/** Send a POST request if `json` is given, else a GET request. */
export const fetchBlob = async (path, parameters, json) =>
  (await sendRequest(json ? "POST" : "GET", path, parameters, { json })).blob();

/** POST `file` with XMLHttpRequest, since `fetch` does not report upload progress. */
export function uploadFile(path, parameters, file, onProgress = () => {}, signal = getViewSignal()) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    function abortRequest() {
      request.abort();
      reject(new DOMException("The upload was stopped.", "AbortError"));
    }
    if (signal.aborted) return abortRequest();
    signal.addEventListener("abort", abortRequest);
    request.onloadend = () => signal.removeEventListener("abort", abortRequest);
    request.open("POST", buildUrl(`/api/${path}`, parameters));
    request.setRequestHeader("Authorization", getAuthorization());
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onerror = () => reject(new Error("The file is unreadable, or the server has stopped."));
    request.onload = () =>
      request.status < 300
        ? resolve(JSON.parse(request.response))
        : reject(parseErrorResponse(request.status, request.response));
    request.send(file);
  });
}

export function saveFile(content, fileName) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

export const downloadFile = async (fileName, path, parameters, json) =>
  saveFile(await fetchBlob(path, parameters, json), fileName);
