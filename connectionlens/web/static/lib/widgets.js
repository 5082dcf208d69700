// Generic components: headings, buttons, dialogs, toasts, and the loading, empty and error states.

import { h, setChildren } from "./dom.js";

const TOAST_TIMEOUT_MS = 15_000;

/** Render the page heading, and set the document title. */
export function renderHeading(title, description, ...actions) {
  document.title = `${title} · ConnectionLens`;
  return h("div.heading", h("div", h("h1", title), description && h("p.dim", description)), h("div.row", actions));
}

export const renderCard = (title, ...children) => h("section.card", h("h2", title), children);

export function renderEmptyState(title, ...paragraphs) {
  const elements = paragraphs.filter(Boolean).map((paragraph) => h("p", paragraph));
  return h("div.empty", h("strong", title), elements);
}

export const renderWarning = (...children) => h("div.notice", children);

export const renderError = (...children) => h("div.notice.error", { role: "alert" }, children);

export const renderBadge = (text, variant = "plain") => h(`span.badge.${variant}`, text);

/** `tabs` maps URLs to labels. */
export function renderTabs(label, tabs, currentUrl = location.pathname) {
  const renderTab = ([href, text]) => h("a", { href, "aria-current": href === currentUrl && "page" }, text);
  return h("nav.tabs", { "aria-label": label }, Object.entries(tabs).map(renderTab));
}

/** Return a placeholder that is filled with the result of `renderContent`, or with its error. */
export function renderAsync(renderContent) {
  const container = h("div.async", { "aria-busy": "true" }, h("div.loading", "Loading…"));
  (async () => {
    try {
      setChildren(container, await renderContent());
    } catch (error) {
      if (error.name !== "AbortError") setChildren(container, renderError(error.message));
    }
    container.ariaBusy = null;
  })();
  return container;
}

/** Render a button that ignores clicks while `onClick` is pending, and shows its error in a toast. */
export function renderButton(text, onClick, { variant = "plain", ...attributes } = {}) {
  const button = h(`button.${variant}`, { type: "button", ...attributes }, text);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await reportErrors(onClick);
    button.ariaDisabled = null;
  });
  return button;
}

/** Render a form that passes its named values to `onSubmit`, and shows any error in a toast. */
export function renderForm(selector, onSubmit, ...children) {
  let isPending = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isPending) return;
    isPending = true;
    await reportErrors(() => onSubmit(Object.fromEntries(new FormData(event.target))));
    isPending = false;
  }
  return h(selector, { onsubmit }, children);
}

export async function reportErrors(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") showToast(renderError(error.message));
  }
}

/** Show a toast until it is dismissed or replaced. */
export function showPersistentToast(...children) {
  const container = document.getElementById("toast");
  const dismissButton = renderButton("×", () => setChildren(container), { variant: "quiet", "aria-label": "Dismiss" });
  return setChildren(container, h("div.row", children, dismissButton)).firstChild;
}

export function showToast(...children) {
  const toast = showPersistentToast(children);
  setTimeout(() => toast.remove(), TOAST_TIMEOUT_MS);
}

/** Show a modal form. Resolve to its named values, or to null if it is cancelled. */
export function showDialog(title, content, submitLabel, variant = "primary") {
  return new Promise((resolve) => {
    let formValues = null;
    function submit(values) {
      formValues = values;
      dialog.close();
    }
    const buttons = [renderButton("Cancel", () => dialog.close()), h(`button.${variant}`, submitLabel)];
    const form = renderForm("form.stack", submit, h("h2", title), content, h("div.row.end", buttons));
    const dialog = h("dialog", { "aria-label": title }, form);
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(formValues);
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const confirmRemoval = (name, consequence) =>
  showDialog(`Remove ${name}?`, h("p", consequence), "Remove", "danger");
