// A combobox that suggests entities as the user types.

import { fetchJson } from "./api.js";
import { h, setChildren } from "./dom.js";
import { renderDot } from "./evidence.js";
import { encodeEntityTerm, getTermLabel } from "./terms.js";
import { formatCount } from "./text.js";

const DEBOUNCE_MS = 120;
const MIN_PREFIX_LENGTH = 2;
let instanceCount = 0;

/** Render an entity's name with the attributes that distinguish it from its homonyms. */
export function renderSuggestion({ name, type, mentions, description }) {
  const details = [type, formatCount(mentions, "mention"), description].filter(Boolean).join(" · ");
  return [renderDot(type), h("span.grow", h("bdi", name), h("small.dim", { title: details }, details))];
}

export function createEntityPicker(label, { onPick, ...attributes }) {
  const listId = `suggestions-${++instanceCount}`;
  const list = h("ul.suggestions", { id: listId, role: "listbox", "aria-label": "Suggestions" });
  const input = h("input", {
    role: "combobox",
    autocomplete: "off",
    // Some browsers send the text to a remote spell checker.
    spellcheck: "false",
    "aria-label": label,
    "aria-controls": listId,
    "aria-expanded": "false",
    ...attributes,
  });
  let suggestions = [];
  let activeIndex = -1;
  let requestController = new AbortController();

  function showSuggestions(newSuggestions, newActiveIndex = -1) {
    [suggestions, activeIndex] = [newSuggestions, newActiveIndex];
    setChildren(list, suggestions.map(renderOption));
    input.ariaExpanded = String(suggestions.length > 0);
    input.setAttribute("aria-activedescendant", activeIndex < 0 ? "" : `${listId}-${activeIndex}`);
  }

  function renderOption(suggestion, index) {
    const state = { id: `${listId}-${index}`, role: "option", "aria-selected": String(index === activeIndex) };
    return h(
      "li",
      { ...state, onmousedown: (event) => pickSuggestion(event, suggestion) },
      renderSuggestion(suggestion),
    );
  }

  function closeList() {
    requestController.abort();
    showSuggestions([]);
  }

  function pickSuggestion(event, suggestion) {
    event.preventDefault();
    closeList();
    input.value = suggestion.name;
    onPick(suggestion);
  }

  input.addEventListener("input", async () => {
    requestController.abort();
    const { signal } = (requestController = new AbortController());
    if (input.value.trim().length < MIN_PREFIX_LENGTH) return closeList();
    showSuggestions(suggestions);
    await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MS));
    // Suggestions are optional. The query itself reports any error.
    if (!signal.aborted) fetchJson("suggest", { q: input.value }, signal).then(showSuggestions, () => {});
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && suggestions.length) {
      event.preventDefault();
      const nextIndex = Math.max(activeIndex, step < 0 ? 0 : -1) + step;
      showSuggestions(suggestions, (nextIndex + suggestions.length) % suggestions.length);
    } else if (event.key === "Enter" && activeIndex >= 0) pickSuggestion(event, suggestions[activeIndex]);
    else if (event.key === "Enter" || event.key === "Escape") closeList();
  });
  input.addEventListener("blur", closeList);
  return { element: h("div.picker", input, list), input };
}

/** Render a picker that calls `onChange` with the typed text, or with the encoded term of a picked entity. */
export const renderTermPicker = (label, term, onChange, attributes) =>
  createEntityPicker(label, {
    value: getTermLabel(term),
    oninput: ({ target }) => onChange(target.value.trim()),
    onPick: ({ id, name }) => onChange(encodeEntityTerm(id, name)),
    ...attributes,
  }).element;
