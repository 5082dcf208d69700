import { downloadFile, fetchJson } from "../lib/api.js";
import { renderPinButton } from "../lib/case_actions.js";
import { renderChain } from "../lib/chain.js";
import { renderNoResult } from "../lib/completeness.js";
import { h, renderCheckbox, renderLink, setChildren } from "../lib/dom.js";
import { createGraphPanel } from "../lib/graph_panel.js";
import { renderSuggestion } from "../lib/picker.js";
import { buildCurrentUrl, buildUrl, replaceUrlParameters } from "../lib/router.js";
import { encodeEntityTerm, getTermLabel } from "../lib/terms.js";
import { formatCount } from "../lib/text.js";
import {
  renderAsync,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderHeading,
  renderWarning,
} from "../lib/widgets.js";
import { buildConnectParameters, renderBanButton, renderQueryForm } from "./query_form.js";

const STRENGTH_VARIANTS = { strong: "success", moderate: "plain", weak: "warning" };

export function renderConnectView(query) {
  const parameters = buildConnectParameters(query);
  if (!parameters) {
    const hint = "You get the ways in which they are connected, the best first, with the passage behind each step.";
    return [
      renderHeading("Connect"),
      renderQueryForm(query),
      renderEmptyState("Give two to five names or keywords.", hint),
    ];
  }
  const heading = renderHeading(`Connect ${query.getAll("name").map(getTermLabel).join(" · ")}`);
  heading.className = "visually-hidden";
  return [heading, renderQueryForm(query), renderAsync(() => renderResults(parameters, query))];
}

async function renderResults(parameters, query) {
  const connections = await fetchJson("connect", parameters);
  const { terms, answers, timed_out, weak_count, rejected_count } = connections;
  const timeoutEffect = answers.length ? "other and better answers may exist" : "a connection may exist all the same";
  const notices = [
    terms.map((term, index) => renderTermNotice(term, query.getAll("name"), index)),
    timed_out && renderWarning(`The search timed out, so ${timeoutEffect}. Allow more seconds under Options.`),
    rejected_count > 0 &&
      renderWarning(
        `${formatCount(rejected_count, "answer was", "answers were")} skipped for a step marked false in a case.`,
      ),
  ];
  const weakLink = weak_count > 0 &&
    !parameters.weak && [
      renderLink(buildCurrentUrl({ weak: true }), `Show ${formatCount(weak_count, "weak answer")}`),
      ", through something that unrelated names share too, such as a country.",
    ];
  if (answers.length)
    return [notices, renderAnswers(connections, parameters, Number(query.get("answer")) || 1, weakLink)];
  if (timed_out || !terms.every((term) => term.found)) return notices;
  const isRestricted = ["avoid", "source", "max_records", "stated_only"].some((option) => query.has(option));
  const title = `No ${rejected_count ? "other " : ""}${weak_count ? "meaningful " : ""}connection was found${isRestricted ? " within these limits" : ""}.`;
  const hint = "Nulls such as “N/A” never connect records. Neither do dates, nor being in the same file.";
  return [notices, await renderNoResult(title, weakLink || hint)];
}

/** Report a name that is unknown, ambiguous or matched approximately, and list the entities to choose from. */
function renderTermNotice(term, names, index) {
  const label = getTermLabel(names[index]);
  const quotedLabel = ["“", h("bdi", label), "”"];
  function renderChoice(entity) {
    const href = buildCurrentUrl({ name: names.with(index, encodeEntityTerm(entity.id, entity.name)), answer: null });
    return h("a.choice", { href }, renderSuggestion(entity));
  }
  const renderChoices = (text, entities) => renderWarning(h("div", text, h("div.choices", entities.map(renderChoice))));
  if (term.ambiguous)
    return renderChoices(
      [quotedLabel, ` fits ${term.entities.length} entities, and all were tried. Choose one:`],
      term.entities,
    );
  if (!term.found) {
    const nullsLink =
      term.nulls > 0 && renderLink(buildUrl("/search", { q: label }), "It stands only in nulls or denials.");
    const question = term.suggestions.length > 0 && " Did you mean:";
    return renderChoices(
      ["Nothing that can be connected matches ", quotedLabel, ". ", nullsLink, question],
      term.suggestions,
    );
  }
  const isExactMatch = ({ name }) => name.localeCompare(label, "en", { sensitivity: "base" }) === 0;
  const isApproximate = term.entities.length > 0 && names[index] === label && !term.entities.some(isExactMatch);
  return isApproximate && renderChoices([quotedLabel, " was taken to mean:"], term.entities);
}

function renderAnswers(connections, parameters, initialRank, weakLink) {
  const { answers } = connections;
  let selectedAnswer = answers[initialRank - 1] ?? answers[0];
  let showsAllAnswers = false;
  const drawGraph = () => graphPanel.drawSubgraphs(showsAllAnswers ? answers : [selectedAnswer]);
  function onchange({ target }) {
    showsAllAnswers = target.checked;
    drawGraph();
  }
  const graphPanel = createGraphPanel({
    tools: answers.length > 1 && renderCheckbox("All answers", { onchange }),
    renderNodeActions: renderBanButton,
    avoid: parameters.avoid,
  });

  // Post the displayed answers, since a repeated query might return others.
  const renderEvidenceButton = (text, exportedAnswers) =>
    renderButton(text, () =>
      downloadFile("evidence.html", "evidence", {}, { ...connections, answers: exportedAnswers }),
    );

  function renderAnswer(answer, index) {
    const body = h("div");
    function ontoggle({ target }) {
      if (!target.open) return;
      const chain = renderChain(answer, {
        renderNodeActions: renderBanButton,
        renderStepActions: ({ record }) => record && renderBanButton(record, "Ban record"),
        renderStepFooter: (_, stepIndex) =>
          stepIndex === answer.weakest_step &&
          answer.strength !== "strong" &&
          h("p.weakness", "Weakest step. ", answer.weakness),
      });
      setChildren(
        body,
        chain,
        h("div.row.end", renderPinButton({ answer }), renderEvidenceButton("Evidence file for this answer", [answer])),
      );
      selectedAnswer = answer;
      replaceUrlParameters({ answer: index > 0 && index + 1 });
      drawGraph();
    }
    const summary = h(
      "summary",
      h("span.rank", index + 1),
      h("span.grow.clamped", h("bdi", answer.summary)),
      renderBadge(answer.strength, STRENGTH_VARIANTS[answer.strength]),
      h("small.dim", { title: `Score ${answer.score.toPrecision(2)}` }, formatCount(answer.steps.length, "step")),
    );
    return h(
      "li",
      h("details.card.flush", { name: "answer", open: answer === selectedAnswer, ontoggle }, summary, body),
    );
  }

  const header = h(
    "div.row.spread",
    h("h2", formatCount(answers.length, "answer")),
    renderEvidenceButton("Evidence file", answers),
  );
  return h(
    "div.halves",
    h("div", header, h("ol.answers", answers.map(renderAnswer)), weakLink && h("p.dim.actions", weakLink)),
    graphPanel.element,
  );
}
