// The list of models, with promotion and the choice of defaults.
import { formatReference, listAll, requestJson } from "./client.js";
import {
  createBadge,
  createCard,
  createGroup,
  createLink,
  createNote,
  createTable,
  h,
} from "./dom.js";
import { formatPercent } from "./format.js";
import { createButton } from "./forms.js";
import { createLiveView } from "./live.js";

const POLL_SECONDS = 5;
/** The keys of /v1/defaults that each architecture can serve. @type {Record<string, string[]>} */
const TASKS = { afn: ["classify"], ffdet: ["detect", "camera"] };

/** @param {Metrics | undefined} metrics */
export function formatMainScore(metrics) {
  if (typeof metrics?.ap50 === "number") return `AP50 ${formatPercent(metrics.ap50)}`;
  return typeof metrics?.accuracy === "number" && `accuracy ${formatPercent(metrics.accuracy)}`;
}

/** Marks a fine-tuned model that scores below its starting model. @param {Baseline | undefined} baseline */
export function renderRegressionBadge(baseline) {
  if (!baseline?.worse_scores?.length) return null;
  const title = `Lower: ${baseline.worse_scores.join(", ")}`;
  return [" ", h("span", { className: "badge failed", title }, `worse than ${baseline.model}`)];
}

/** @param {ModelCard} model @param {Record<string, string>} defaults @param {() => Promise<void>} refresh */
function renderModelRow(model, defaults, refresh) {
  const { name, version } = model;
  const reference = formatReference(model);
  const promote = () =>
    requestJson("POST", `/v1/models/${name}/promote`, { version }).then(refresh);
  /** @param {string} task */
  const renderDefault = (task) => {
    if (defaults[task] === reference || (model.promoted && defaults[task] === name)) {
      return h("span", { className: "badge default" }, `${task} default`);
    }
    const setDefault = () =>
      requestJson("PUT", `/v1/defaults/${task}`, { model: name }).then(refresh);
    return model.promoted && createButton(`Use for ${task}`, setDefault);
  };
  const tasks = (TASKS[model.architecture] ?? []).filter((task) => task in defaults);
  return [
    model.job_id ? createLink("jobs", model.job_id, reference) : reference,
    model.architecture,
    model.classes?.join(", "),
    [formatMainScore(model.metrics), renderRegressionBadge(model.baseline)],
    model.precision ?? "fp32",
    model.promoted ? createBadge("promoted") : createButton("Promote", promote),
    createGroup("row compact", tasks.map(renderDefault)),
  ];
}

/** @type {Page} */
export async function renderModelsPage(_, signal) {
  const load = () => Promise.all([listAll("/v1/models"), requestJson("GET", "/v1/defaults")]);
  /** @param {[ModelCard[], Record<string, string>]} data @returns {Child} */
  const render = ([models, defaults]) => {
    const rows = models
      .toReversed()
      .map((model) => renderModelRow(model, defaults, () => view.refresh()));
    return createTable(
      ["Model", "Architecture", "Classes", "Validation", "Precision", "", ""],
      rows,
    );
  };
  const view = await createLiveView(signal, load, render, POLL_SECONDS);
  const note =
    "A bare name means its promoted version; promoting an older one rolls back. A default serves when no model is named.";
  return [h("h1", {}, "Models"), createCard("", view.element, createNote(note))];
}
