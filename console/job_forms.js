// The forms that submit jobs.
import { formatReference, listAll, requestJson } from "./client.js";
import { listLatestDatasets } from "./datasets.js";
import { createCard, createGroup, createLink, createNote, h } from "./dom.js";
import { createField, createForm, createSelect } from "./forms.js";

/** @param {object} request */
async function submitJob(request) {
  location.hash = `#/jobs/${(await requestJson("POST", "/v1/jobs", request)).id}`;
}

/** @param {Dataset[]} datasets @param {string[]} modelReferences */
function renderDatasetForms(datasets, modelReferences) {
  if (!datasets.length)
    return createCard(
      "",
      createNote("Training needs a dataset. ", createLink("datasets", "", "Upload one"), "."),
    );
  const datasetReferences = datasets.map(formatReference);
  /** @param {Record<string, any>} values */
  const train = ({ dataset, second_dataset, ...options }) => {
    const located = datasets.find((d) => formatReference(d) === dataset)?.located_classes.length;
    const architecture = options.from ? undefined : located ? "ffdet" : "afn";
    return submitJob({
      kind: "train",
      architecture,
      datasets: second_dataset ? [dataset, second_dataset] : [dataset],
      ...options,
    });
  };
  return [
    createCard(
      "Train",
      createForm(
        "Start training",
        train,
        createSelect("Dataset", "dataset", datasetReferences),
        createSelect("Together with", "second_dataset", datasetReferences, "Nothing"),
        createSelect("From", "from", modelReferences, "The starter"),
        createField("Model's name", "model", { required: true }),
        createField("Minutes", "max_minutes", { type: "number", min: "0" }),
        createField("Epochs", "epochs", { type: "number", min: "1" }),
      ),
    ),
    createCard(
      "Evaluate",
      createForm(
        "Start evaluating",
        (values) => submitJob({ kind: "evaluate", ...values }),
        createSelect("Model", "model", modelReferences),
        createSelect("Baseline", "baseline", modelReferences, "Nothing"),
        createSelect("Dataset", "dataset", datasetReferences),
        createSelect("Split", "split", ["val", "test", "train"]),
      ),
    ),
    createCard(
      "Pre-label",
      createForm(
        "Start labeling",
        (values) => submitJob({ kind: "label", ...values }),
        createSelect("Model", "model", modelReferences),
        createSelect("Dataset", "dataset", datasetReferences),
        createField("New dataset", "output", { required: true }),
      ),
    ),
  ];
}

/** @param {Camera[]} cameras */
function renderAdaptForm(cameras) {
  const names = cameras.map((camera) => camera.name).sort();
  const options = names.map((value) => h("option", { value, selected: true }, value));
  /** @param {Record<string, any>} values */
  const adapt = (values) => {
    const selectedNames = names.filter((_, index) => options[index].selected);
    return submitJob({ kind: "adapt", cameras: selectedNames, ...values });
  };
  return createCard(
    "Adapt to your cameras",
    createNote(
      "It fine-tunes the default camera model, and needs no labels. Review the cameras' alerts first.",
    ),
    createForm(
      "Start adapting",
      adapt,
      h("label", {}, "Cameras", h("select", { multiple: true, required: true }, options)),
      createField("Adapted model's name", "model", { placeholder: "site" }),
      createField("False alerts a day", "false_alerts_per_day", {
        type: "number",
        min: "0",
        placeholder: "1",
      }),
      createField("Minutes", "max_minutes", { type: "number", min: "0" }),
    ),
  );
}

export async function renderJobForms() {
  /** @type {[Dataset[], ModelCard[], Camera[]]} */
  const [datasets, models, cameras] = await Promise.all([
    listLatestDatasets(),
    listAll("/v1/models"),
    listAll("/v1/cameras"),
  ]);
  const predictors = models.filter((model) => model.architecture !== "stylizer").reverse();
  return createGroup(
    "columns",
    renderDatasetForms(datasets, predictors.map(formatReference)),
    cameras.length > 0 && renderAdaptForm(cameras),
  );
}
