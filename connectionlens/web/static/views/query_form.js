// The form of the Connect page. The query is kept in the URL.

import { h, renderCheckbox, renderLabeled } from "../lib/dom.js";
import { renderTermPicker } from "../lib/picker.js";
import { buildCurrentUrl, navigate } from "../lib/router.js";
import { encodeEntityTerm, getTermLabel, getTermValue } from "../lib/terms.js";
import { renderButton, renderForm } from "../lib/widgets.js";

const [MIN_NAMES, MAX_NAMES] = [2, 5];
const OPTION_NAMES = ["source", "k", "max_records", "stated_only", "timeout"];

/** Return the API parameters for the URL's `query`, or null if it has too few names. */
export function buildConnectParameters(query) {
  const [name, avoid] = [query.getAll("name").map(getTermValue), query.getAll("avoid").map(getTermValue)];
  const options = Object.fromEntries([...OPTION_NAMES, "weak"].map((option) => [option, query.get(option)]));
  return name.length < MIN_NAMES ? null : { name, avoid, ...options };
}

export function renderBanButton({ id, label }, text = "Ban") {
  function banNode() {
    const bannedTerms = new URLSearchParams(location.search).getAll("avoid");
    navigate(buildCurrentUrl({ avoid: [...bannedTerms, encodeEntityTerm(id, label)], answer: null }));
  }
  return renderButton(text, banNode, {
    variant: "quiet",
    "aria-label": `Ban ${label}`,
    title: "Search again without it",
  });
}

export function renderQueryForm(query) {
  const terms = query.getAll("name");
  while (terms.length < MIN_NAMES) terms.push("");

  const renderNameInput = (term, index) =>
    renderTermPicker(`Name ${index + 1}`, term, (newTerm) => (terms[index] = newTerm), {
      placeholder: "A name or a keyword",
      required: index < MIN_NAMES,
    });

  function addNameInput() {
    const picker = renderNameInput("", terms.push("") - 1);
    addButton.before(picker);
    addButton.hidden = terms.length >= MAX_NAMES;
    picker.firstChild.focus();
  }

  const submitQuery = (options) =>
    navigate(buildCurrentUrl({ stated_only: null, ...options, name: terms, answer: null, weak: null }));
  const addButton = renderButton("Add a name", addNameInput, { hidden: terms.length >= MAX_NAMES });
  const optionsRow = renderOptions(query);
  const toggleOptions = () => (optionsButton.ariaExpanded = String(!optionsRow.toggleAttribute("hidden")));
  const optionsButton = renderButton("Options", toggleOptions, { "aria-expanded": String(!optionsRow.hidden) });
  const namesRow = h(
    "div.row.names",
    terms.map(renderNameInput),
    addButton,
    optionsButton,
    h("button.primary", "Connect"),
  );
  const firstEmptyInput = [...namesRow.querySelectorAll("input")].find((input) => !input.value);
  requestAnimationFrame(() => document.activeElement.matches("input") || firstEmptyInput?.focus());
  return renderForm("form.card.stack", submitQuery, namesRow, optionsRow, renderBannedTerms(query.getAll("avoid")));
}

function renderOptions(query) {
  const renderInput = (name, placeholder, attributes) =>
    h("input", { name, placeholder, value: query.get(name), ...attributes });
  const renderNumberInput = (name, placeholder, max) => renderInput(name, placeholder, { type: "number", min: 1, max });
  return h(
    "div.row.options",
    { hidden: !OPTION_NAMES.some((option) => query.has(option)) },
    renderLabeled("Only in this source", renderInput("source", "A file, a folder or *.pdf")),
    renderLabeled("Answers", renderNumberInput("k", "10", 100)),
    renderLabeled("Records at most", renderNumberInput("max_records", "any", 100)),
    renderLabeled("Seconds at most", renderNumberInput("timeout", "10", 120)),
    renderCheckbox("Only links that the files state", {
      name: "stated_only",
      value: "true",
      checked: query.has("stated_only"),
    }),
  );
}

function renderBannedTerms(terms) {
  function renderChip(term) {
    const href = buildCurrentUrl({ avoid: terms.filter((other) => other !== term), answer: null });
    return h("a.chip", { href, "aria-label": `Allow ${getTermLabel(term)} again` }, h("bdi", getTermLabel(term)), "×");
  }
  return terms.length > 0 && h("div.row", h("span.dim", "Banned:"), terms.map(renderChip));
}
