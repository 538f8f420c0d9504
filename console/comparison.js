// What differs between compared jobs, apart from their scores.
import { createCard, createNote, createTable } from "./dom.js";

/**
 * Returns entries such as ["augment.hue", "0.1"].
 * @param {object} settings
 * @returns {[string, string][]}
 */
function flattenSettings(settings, prefix = "") {
  return Object.entries(settings).flatMap(([key, value]) => {
    if (Array.isArray(value)) return [[prefix + key, value.join(", ")]];
    if (value && typeof value === "object") return flattenSettings(value, `${prefix}${key}.`);
    return [[prefix + key, String(value)]];
  });
}

/** @param {Job} job */
export function formatJobDatasets({ settings }) {
  return (settings.cameras ?? settings.datasets ?? [settings.dataset]).join(", ");
}

/** Lists the datasets, and every other setting whose values differ. @param {Job[]} jobs */
export function renderSettingsComparison(jobs) {
  const settings = jobs.map((job) => new Map(flattenSettings(job.settings)));
  const keys = new Set(settings.flatMap((map) => [...map.keys()]));
  const differences = [...keys]
    .filter((key) => key !== "dataset" && key !== "datasets")
    .map((key) => [key, ...settings.map((map) => map.get(key) ?? "–")])
    .filter(([, ...values]) => new Set(values).size > 1);
  const datasets = jobs.map(formatJobDatasets);
  const headings = ["Setting", ...jobs.map((job) => `Job ${job.id}`)];
  return createCard(
    "Datasets, and settings that differ",
    createTable(headings, [["datasets", ...datasets], ...differences]),
    new Set(datasets).size > 1 &&
      createNote("These jobs used different data, so their scores are not directly comparable."),
  );
}
