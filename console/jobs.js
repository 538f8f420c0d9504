// The list of jobs, and the progress and results of one or several.
import { requestJson } from "./client.js";
import { formatJobDatasets, renderSettingsComparison } from "./comparison.js";
import {
  createBadge,
  createCard,
  createGroup,
  createLink,
  createTable,
  h,
  setChildren,
} from "./dom.js";
import { renderErrorsPage } from "./errors.js";
import { formatDuration, formatTime } from "./format.js";
import { createButton } from "./forms.js";
import { renderJobForms } from "./job_forms.js";
import { createLiveView, startPollingNewest } from "./live.js";
import { formatMainScore, renderRegressionBadge } from "./models.js";
import { renderResults } from "./results.js";

const PAGE_SIZE = 50;
const POLL_SECONDS = 2;

/** @param {Job} job */
function formatTimeLeft({ state, progress }) {
  if (state !== "running" || progress.eta_seconds === undefined) return "";
  return `${formatDuration(progress.eta_seconds)} left`;
}

/** @param {Job} job */
function createProgressBar(job) {
  return h("progress", { value: job.progress.fraction, ariaLabel: `Progress of job ${job.id}` });
}

/** @param {AbortSignal} signal */
async function renderOverview(signal) {
  /** @type {Set<number>} */
  const selectedIds = new Set();
  /** @param {Job} job */
  const renderRow = (job) => {
    const checkbox = h("input", {
      type: "checkbox",
      checked: selectedIds.has(job.id),
      ariaLabel: `Compare job ${job.id}`,
    });
    checkbox.onchange = () =>
      checkbox.checked ? selectedIds.add(job.id) : selectedIds.delete(job.id);
    const score = [
      formatMainScore(job.result?.metrics),
      renderRegressionBadge(job.result?.baseline),
    ];
    const outcome = job.state === "running" ? [createProgressBar(job), formatTimeLeft(job)] : score;
    return [
      checkbox,
      createLink("jobs", job.id, `${job.id}: ${job.kind}`),
      job.result?.model ?? job.settings.model,
      formatJobDatasets(job),
      createBadge(job.state),
      outcome,
      formatTime(job.created_at),
    ];
  };
  const headings = ["", "Job", "Model", "Dataset", "State", "", "Submitted"];
  const table = h("div");
  const { moreButton } = await startPollingNewest(
    signal,
    { path: "/v1/jobs", pageSize: PAGE_SIZE, intervalSeconds: POLL_SECONDS },
    (/** @type {Job[]} */ jobs) =>
      setChildren(table, createTable(headings, jobs.map(renderRow), "There are no jobs yet.")),
  );
  const compare = createButton("Compare selected jobs", () => {
    if (selectedIds.size < 2) throw new Error("Select at least two jobs to compare.");
    location.hash = `#/jobs/${[...selectedIds].sort((a, b) => a - b)}`;
  });
  return [
    h("h1", {}, "Jobs"),
    await renderJobForms(),
    createCard("", table, createGroup("row", compare, moreButton)),
  ];
}

/** Returns a function that fetches the job, and only the metric points added since its last call. @param {string} id */
function createJobPoller(id) {
  /** @type {Series} */
  const series = { steps: [], epochs: [] };
  /** @type {string[] | undefined} */
  let classes;
  return async () => {
    /** @type {Job} */
    const job = await requestJson("GET", `/v1/jobs/${id}`);
    const after = series.epochs.at(-1)?.step ?? 0;
    /** @type {Series} */
    const update = await requestJson("GET", `/v1/jobs/${id}/metrics?after=${after}`);
    series.steps = series.steps.filter((point) => point.step <= after).concat(update.steps);
    series.epochs = series.epochs.filter((point) => point.step <= after).concat(update.epochs);
    classes ??=
      job.settings.classes ??
      (await requestJson("GET", `/v1/models/${job.settings.model}`).catch(() => ({}))).classes ??
      [];
    return { job, series, classes: classes ?? [] };
  };
}

/** @param {Job} job */
function renderResultLink({ id, kind, result }) {
  if (kind === "evaluate") return createLink("jobs", `${id}?errors`, "See its wrong images");
  if (result?.dataset) return createLink("datasets", result.dataset);
  return result?.model && createLink("models", "", "See the models");
}

/** @param {Job} job */
function renderJobStatus(job) {
  const { epoch, images_per_second } = job.progress;
  const isActive = job.state === "queued" || job.state === "running";
  const verb = isActive ? "cancel" : "resume";
  return createCard(
    `${job.kind} ${job.result?.model ?? job.settings.model ?? ""} on ${formatJobDatasets(job)}`,
    h(
      "p",
      {},
      createBadge(job.state),
      renderRegressionBadge(job.result?.baseline),
      " ",
      job.state === "running" && images_per_second
        ? `epoch ${epoch}, ${images_per_second} images a second, ${formatTimeLeft(job)}`
        : job.error,
    ),
    isActive && createProgressBar(job),
    job.result?.warnings?.map((warning) => h("p", { className: "failure" }, warning)),
    job.state === "succeeded"
      ? renderResultLink(job)
      : createButton(isActive ? "Cancel" : "Resume", () =>
          requestJson("POST", `/v1/jobs/${job.id}/${verb}`),
        ),
  );
}

/** @type {Page} */
export async function renderJobsPage(argument, signal, parameters) {
  if (!argument) return renderOverview(signal);
  if (parameters.has("errors")) return renderErrorsPage(argument);
  const pollers = argument.split(",").map(createJobPoller);
  const view = await createLiveView(
    signal,
    () => Promise.all(pollers.map((poll) => poll())),
    (outcomes) => [
      createGroup(
        "columns",
        outcomes.map(({ job }) => renderJobStatus(job)),
      ),
      outcomes.length > 1 && renderSettingsComparison(outcomes.map(({ job }) => job)),
      renderResults(outcomes),
    ],
    1,
  );
  return [
    h("h1", {}, `${pollers.length > 1 ? "Jobs" : "Job"} ${argument.replaceAll(",", ", ")}`),
    view.element,
  ];
}
