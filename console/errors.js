// An evaluation's wrong images, worst first, with the ground truth beside the prediction.
import { buildQuery, requestJson } from "./client.js";
import {
  createCard,
  createGroup,
  createLink,
  createNote,
  createSvg,
  h,
  setChildren,
} from "./dom.js";
import { formatPercent } from "./format.js";
import { createButton } from "./forms.js";
import { createLazyImage } from "./images.js";
import { createSampleLink } from "./sample_editor.js";

const PAGE_SIZE = 12;
/** The server lists no detection below this score. */
const MIN_THRESHOLD = 0.02;

/** Boxes are an SVG overlay, so moving the threshold does not redraw the image. @param {ErrorItem} item @param {string} description */
function createAnnotatedImage({ image, width, height }, description) {
  const thumbnail = createLazyImage(description);
  thumbnail.setSource({ path: `/v1/files/${image}` });
  const fontSize = width / 24;
  const overlay = createSvg("svg", {
    class: "overlay",
    viewBox: `0 0 ${width} ${height}`,
    "font-size": fontSize,
  });
  const caption = h("figcaption");
  thumbnail.element.append(overlay, caption);
  /** @param {LabeledBox & {score?: number}} item */
  const renderBox = ({ label, score, box }) => [
    createSvg("rect", {
      x: box.x_min,
      y: box.y_min,
      width: box.x_max - box.x_min,
      height: box.y_max - box.y_min,
    }),
    createSvg(
      "text",
      { x: box.x_min, y: Math.max(box.y_min - fontSize / 4, fontSize) },
      label,
      score !== undefined && ` ${score.toFixed(2)}`,
    ),
  ];
  /** @param {(LabeledBox & {score?: number})[]} boxes @param {string} text */
  const update = (boxes, text) => {
    setChildren(overlay, boxes.map(renderBox));
    caption.textContent = `${description}: ${text}`;
  };
  return { element: thumbnail.element, update };
}

/** @param {number} count */
function formatBoxCount(count) {
  return count === 1 ? "1 box" : `${count} boxes`;
}

/** @param {ErrorItem} item */
function createErrorView(item) {
  const { ground_truth, prediction } = item;
  // Only the newest version can be edited, and samples keep their numbers across versions.
  const [datasetName] = item.dataset.split(":");
  const truthImage = createAnnotatedImage(item, "Ground truth");
  const predictionImage = createAnnotatedImage(item, "Prediction");
  const truthBoxes = ground_truth.boxes ?? [];
  truthImage.update(truthBoxes, ground_truth.label ?? formatBoxCount(truthBoxes.length));
  predictionImage.element.classList.add("prediction");
  /** @param {number} threshold */
  const setThreshold = (threshold) => {
    const boxes = prediction.detections?.filter(({ score }) => score >= threshold);
    predictionImage.update(
      boxes ?? [],
      boxes
        ? formatBoxCount(boxes.length)
        : `${prediction.label}, ${formatPercent(prediction.score)}`,
    );
  };
  const element = createCard(
    item.name,
    createGroup("pair", truthImage.element, predictionImage.element),
    typeof prediction.mask_iou === "number" &&
      createNote(`Mask IoU: ${formatPercent(prediction.mask_iou)}`),
    createSampleLink(datasetName, item.number, "Edit its labels"),
  );
  return { element, setThreshold };
}

/** @param {string} jobId */
export async function renderErrorsPage(jobId) {
  /** @param {string | null} cursor @returns {Promise<ErrorPage>} */
  const fetchPage = (cursor) =>
    requestJson("GET", `/v1/jobs/${jobId}/errors${buildQuery({ limit: PAGE_SIZE, cursor })}`);
  const firstPage = await fetchPage(null);
  const minScore = firstPage.min_score;
  const list = h("div");
  /** @type {ReturnType<typeof createErrorView>[]} */
  const views = [];
  const slider = h("input", {
    type: "range",
    min: MIN_THRESHOLD,
    max: 1,
    step: "any",
    value: minScore ?? 0,
  });
  const thresholdText = h("span");
  const applyThreshold = () => {
    thresholdText.textContent = `Threshold: ${slider.valueAsNumber.toFixed(2)}`;
    for (const view of views) view.setThreshold(slider.valueAsNumber);
  };
  slider.oninput = applyThreshold;

  /** @type {string | null} */
  let cursor = null;
  /** @param {ErrorPage} page */
  const appendPage = (page) => {
    views.push(...page.items.map(createErrorView));
    setChildren(
      list,
      views.map((view) => view.element),
    );
    applyThreshold();
    cursor = page.next;
    moreButton.hidden = !cursor;
  };
  const moreButton = createButton("Show more", () => fetchPage(cursor).then(appendPage));
  appendPage(firstPage);
  const hasThreshold = typeof minScore === "number";
  return [
    h("h1", {}, "Errors of ", createLink("jobs", jobId, `job ${jobId}`)),
    createNote(
      `Wrong images: ${firstPage.total}`,
      hasThreshold && ` at a threshold of ${minScore.toFixed(2)}`,
      ". The worst come first.",
    ),
    hasThreshold && h("label", { className: "card sticky" }, thresholdText, slider),
    list,
    moreButton,
  ];
}
