// The button and dialog that pin an answer, an entity or a record to a case.

import { fetchJson, postJson } from "./api.js";
import { h, renderLabeled, renderLink } from "./dom.js";
import { buildUrl } from "./router.js";
import { renderButton, showDialog, showToast } from "./widgets.js";

const LAST_CASE_KEY = "lastCase";

export const buildCaseUrl = (name) => buildUrl("/cases", { name });

/** `item` is `{ answer }`, `{ entity: id }` or `{ record: id }`. */
export const renderPinButton = (item) => renderButton("Add to a case", () => pinItem(item));

async function pinItem(item) {
  const cases = await fetchJson("cases");
  const lastCase = cases.find((summary) => summary.case === localStorage.getItem(LAST_CASE_KEY)) ?? cases[0];
  const input = h("input", {
    name: "name",
    value: lastCase?.case,
    required: true,
    autocomplete: "off",
    spellcheck: "false",
  });
  const caseButtons = cases.map(({ case: name }) =>
    renderButton(h("bdi", name), () => (input.value = name), { variant: "chip" }),
  );
  const content = [
    renderLabeled("Case: an existing one, or a new name", input),
    cases.length > 1 && h("div.row", caseButtons),
  ];
  const name = (await showDialog("Add to a case", content, "Add"))?.name.trim();
  if (!name) return;
  await postJson("case/items", { case: name, ...item });
  showToast(h("span", "Added to ", renderLink(buildCaseUrl(name), h("bdi", name)), "."));
  localStorage.setItem(LAST_CASE_KEY, name);
}
