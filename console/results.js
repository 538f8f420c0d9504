// The curves and scores of one job, or of several side by side.
import { createConfusionMatrix, createLineChart } from "./charts.js";
import { createCard, createGroup, createTable } from "./dom.js";
import { formatPercent } from "./format.js";

export const SCORES = {
  ap50: "AP50",
  map: "mAP",
  iou: "Mask IoU",
  accuracy: "Accuracy",
  detection_rate: "Detection rate",
  false_alarm_rate: "False alarm rate",
};
const MAX_POINTS = 150;

/** @typedef {{job: Job, series: Series, classes: string[]}} Outcome */

/** Averages the loss over windows of steps, since single steps are too noisy to plot. @param {Series} series */
function computeLossPoints({ steps }) {
  const windowSize = Math.ceil(steps.length / MAX_POINTS);
  return Array.from({ length: Math.ceil(steps.length / windowSize) || 0 }, (_, i) => {
    const windowSteps = steps.slice(i * windowSize, (i + 1) * windowSize);
    return [
      windowSteps[windowSteps.length - 1].step,
      windowSteps.reduce((sum, point) => sum + point.loss, 0) / windowSteps.length,
    ];
  });
}

/** @param {Outcome[]} outcomes */
function renderCurves(outcomes) {
  const trained = outcomes.filter(({ job }) => job.kind === "train" || job.kind === "adapt");
  const formatJobSuffix = (/** @type {Job} */ job) => (trained.length > 1 ? `, job ${job.id}` : "");
  const scores = trained.flatMap(({ job, series }) =>
    Object.entries(SCORES)
      .filter(([key]) => series.epochs.some((point) => key in point))
      .slice(0, trained.length > 1 ? 1 : 3)
      .map(([key, name]) => ({
        name: name + formatJobSuffix(job),
        points: series.epochs.filter((p) => key in p).map((p) => [p.epoch, p[key]]),
      })),
  );
  const losses = trained.map(({ job, series }) => ({
    name: `Loss${formatJobSuffix(job)}`,
    points: computeLossPoints(series),
  }));
  return (
    trained.length > 0 && [
      createCard("Training", createLineChart("step", losses)),
      createCard("Validation", createLineChart("epoch", scores)),
    ]
  );
}

/** @param {Outcome[]} outcomes */
export function renderResults(outcomes) {
  const scored = outcomes.flatMap(({ job, classes }) =>
    [job.result, job.result?.baseline].flatMap((r) =>
      r?.metrics ? [{ name: r.model ?? "", metrics: r.metrics, classes }] : [],
    ),
  );
  const rows = Object.entries(SCORES)
    .filter(([key]) => scored.some(({ metrics }) => typeof metrics[key] === "number"))
    .map(([key, name]) => [name, ...scored.map(({ metrics }) => formatPercent(metrics[key]))]);
  const tradeoffs = scored.flatMap(({ name, metrics }) =>
    Object.entries(metrics.precision_recall ?? {}).map(([label, values]) => ({
      name: scored.length > 1 ? `${label}, ${name}` : label,
      points: values.map((value, i) => [i / (values.length - 1), value]),
    })),
  );
  const matrices = scored.map(({ name, metrics, classes }) => {
    const names = "top3" in metrics ? classes : ["nothing", "fire or smoke"];
    return (
      metrics.confusion &&
      createCard(`Confusion of ${name}`, createConfusionMatrix(metrics.confusion, names))
    );
  });
  return createGroup(
    "columns",
    renderCurves(outcomes),
    rows.length > 0 &&
      createCard("Scores", createTable(["", ...scored.map(({ name }) => name)], rows)),
    tradeoffs.length > 0 && createCard("Precision", createLineChart("recall", tradeoffs)),
    matrices,
  );
}
