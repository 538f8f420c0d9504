import { buildQuery, fetchImage, formatReference, listAll, requestJson } from "./client.js";
import {
  createCard,
  createGroup,
  createNote,
  createTable,
  h,
  setChildren,
  showError,
} from "./dom.js";
import { formatPercent } from "./format.js";
import { createField, createSelect, getFormValues } from "./forms.js";
import { createCanvas, drawImage } from "./images.js";

/** @param {string} path @param {File} file @param {string} description */
async function fetchFigure(path, file, description) {
  const canvas = createCanvas(description);
  drawImage(canvas, await fetchImage("POST", path, file));
  return h("figure", {}, canvas);
}

/** @param {File} file @param {Record<string, any>} options */
async function renderResults(file, { detector, classifier, min_score, tile }) {
  const options = buildQuery({ model: detector, min_score, tile });
  /** @type {[Detections, {model: string, label: string, scores: Record<string, number>}, Node, Node]} */
  const [detectionResult, classification, boxes, heatMap] = await Promise.all([
    requestJson("POST", `/v1/detect${options}`, file),
    requestJson("POST", `/v1/classify${buildQuery({ model: classifier })}`, file),
    fetchFigure(`/v1/render${options}`, file, "The image with its boxes and masks"),
    fetchFigure(
      `/v1/explain${buildQuery({ model: classifier })}`,
      file,
      "The image with its heat map",
    ),
  ]);
  const formatBox = (/** @type {Box} */ box) => Object.values(box).map(Math.round).join(", ");
  const scores = Object.entries(classification.scores).sort((a, b) => b[1] - a[1]);
  return createGroup(
    "columns",
    createCard(
      `Boxes and masks, by ${detectionResult.model}`,
      boxes,
      createNote(
        `Probability of fire or smoke anywhere: ${formatPercent(detectionResult.fire_probability)}`,
      ),
      createTable(
        ["Label", "Score", "Corners"],
        detectionResult.detections.map((d) => [d.label, formatPercent(d.score), formatBox(d.box)]),
        "No detections.",
      ),
    ),
    createCard(
      `Heat map for “${classification.label}”, by ${classification.model}`,
      heatMap,
      createTable(
        ["Class", "Score", ""],
        scores.map(([name, value]) => [
          name,
          formatPercent(value),
          h("progress", { value, ariaLabel: name }),
        ]),
      ),
    ),
  );
}

/** @type {Page} */
export async function renderPredictPage(_, signal) {
  /** @type {ModelCard[]} */
  const models = await listAll("/v1/models");
  const listModelReferences = (/** @type {string} */ kind) =>
    models.filter((m) => m.architecture === kind).map(formatReference);
  const picker = h("input", { type: "file", accept: "image/*" });
  const output = h("div", { ariaLive: "polite" });
  const options = createGroup(
    "row",
    createSelect("Detector", "detector", listModelReferences("ffdet"), "The default"),
    createSelect("Classifier", "classifier", listModelReferences("afn"), "The default"),
    createField("Lowest score", "min_score", { type: "number", min: "0", max: "1" }),
    createField("Tile, in pixels", "tile", { type: "number", min: "64" }),
  );

  let latestRequestId = 0;
  const predict = async () => {
    const [file, requestId] = [picker.files?.[0], ++latestRequestId];
    if (!file) return;
    showError();
    setChildren(output, createNote("Analyzing…"));
    const content = await renderResults(file, getFormValues(options)).catch(showError);
    if (requestId === latestRequestId) setChildren(output, content ?? null);
  };
  /** @param {Event} event @param {DataTransfer | null} data */
  const handleTransfer = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    picker.files = data.files;
    predict();
  };
  picker.onchange = options.onchange = predict;
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => handleTransfer(event, event.dataTransfer), { signal });
  addEventListener("paste", (event) => handleTransfer(event, event.clipboardData), { signal });
  return [
    h("h1", {}, "Predict"),
    createCard(
      "",
      h("label", { className: "drop" }, "Drop, paste or choose an image", picker),
      options,
    ),
    output,
  ];
}
