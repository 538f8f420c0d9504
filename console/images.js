// Draws images and bounding boxes on canvases.
import { COLORS } from "./charts.js";
import { fetchImage } from "./client.js";
import { h } from "./dom.js";

const [MIN_CANVAS_WIDTH, MAX_CANVAS_WIDTH] = [640, 1400];
/** A zoomed region is this many times its box, and at most MAX_ZOOM times smaller than the frame. */
const [ZOOM_MARGIN, MAX_ZOOM] = [2.5, 8];

/** @param {string} description */
export function createCanvas(description) {
  return h("canvas", { role: "img", ariaLabel: description, width: 640, height: 360 });
}

/** @param {number} value @param {number} minimum @param {number} maximum */
export function clamp(value, minimum, maximum) {
  return Math.min(Math.max(value, minimum), maximum);
}

/** @param {Box} box @param {number} scaleX @param {number} scaleY @returns {Box} */
export function scaleBox({ x_min, y_min, x_max, y_max }, scaleX, scaleY) {
  return {
    x_min: x_min * scaleX,
    y_min: y_min * scaleY,
    x_max: x_max * scaleX,
    y_max: y_max * scaleY,
  };
}

/** Converts pixels to fractions of the image. @param {Box} box @param {Size} size */
export function normalizeBox(box, { width, height }) {
  return scaleBox(box, 1 / width, 1 / height);
}

/** @type {Box} */
export const FULL_REGION = { x_min: 0, y_min: 0, x_max: 1, y_max: 1 };

/** Returns the region around `box` that has the image's aspect ratio. @param {Box} box in fractions */
export function computeZoomRegion({ x_min, y_min, x_max, y_max }) {
  const side = clamp(ZOOM_MARGIN * Math.max(x_max - x_min, y_max - y_min), 1 / MAX_ZOOM, 1);
  const left = clamp((x_min + x_max - side) / 2, 0, 1 - side);
  const top = clamp((y_min + y_max - side) / 2, 0, 1 - side);
  return { x_min: left, y_min: top, x_max: left + side, y_max: top + side };
}

/**
 * Resizes `canvas` to the image's aspect ratio, and fills it with `region` of the image.
 * @param {HTMLCanvasElement} canvas
 * @param {ImageBitmap} image
 * @param {Box} region in fractions, with equal sides
 */
export function drawImage(canvas, image, region = FULL_REGION, maxWidth = MAX_CANVAS_WIDTH) {
  canvas.width = clamp(image.width, MIN_CANVAS_WIDTH, maxWidth);
  canvas.height = Math.round((image.height * canvas.width) / image.width);
  const { x_min, y_min, x_max, y_max } = scaleBox(region, image.width, image.height);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.imageSmoothingQuality = "high";
  context.drawImage(
    image,
    x_min,
    y_min,
    x_max - x_min,
    y_max - y_min,
    0,
    0,
    canvas.width,
    canvas.height,
  );
  return context;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box in fractions of the image
 * @param {{color?: string, caption?: string, region?: Box}} options `region` is as in drawImage()
 */
export function drawBox(context, box, { color = COLORS[0], caption, region = FULL_REGION } = {}) {
  const { width, height } = context.canvas;
  const zoom = 1 / (region.x_max - region.x_min);
  const left = (box.x_min - region.x_min) * zoom * width;
  const top = (box.y_min - region.y_min) * zoom * height;
  const unit = width / 300;
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: unit });
  context.strokeRect(
    left,
    top,
    (box.x_max - box.x_min) * zoom * width,
    (box.y_max - box.y_min) * zoom * height,
  );
  if (!caption) return;
  context.font = `600 ${9 * unit}px system-ui`;
  const captionWidth = context.measureText(caption).width + 4 * unit;
  const captionLeft = Math.min(left, width - captionWidth);
  const captionTop = Math.max(top - 12 * unit, 0);
  context.fillRect(captionLeft, captionTop, captionWidth, 12 * unit);
  context.fillStyle = "#fff";
  context.fillText(caption, captionLeft + 2 * unit, captionTop + 9 * unit);
}

/**
 * A thumbnail that fetches its image only while it is in the viewport. `setSource` replaces the
 * image; the previous one stays visible until then. A failed fetch shows its reason instead.
 * @param {string} description
 */
export function createLazyImage(description) {
  const canvas = createCanvas(description);
  const errorMessage = h("span", { className: "image-error" });
  /** @type {ImageSource | null} */
  let latestSource = null;
  const load = async () => {
    const source = latestSource;
    if (!source) return;
    const image = await fetchImage("GET", source.path).catch((/** @type {Error} */ error) => error);
    if (source !== latestSource) return;
    errorMessage.textContent = image instanceof Error ? `No image: ${image.message}` : "";
    if (image instanceof Error) return;
    const context = drawImage(canvas, image, source.region, MIN_CANVAS_WIDTH);
    image.close();
    source.decorate?.(context, image.time);
  };
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    load();
  });
  /** @param {ImageSource} source */
  const setSource = (source) => {
    latestSource = source;
    observer.observe(canvas);
  };
  return { element: h("figure", { className: "thumbnail" }, canvas, errorMessage), setSource };
}
