// A canvas on which the user draws boxes by dragging, and resizes them by their corners.
import { COLORS } from "./charts.js";
import { h } from "./dom.js";
import { clamp, createCanvas, drawBox, drawImage, scaleBox } from "./images.js";

const MIN_SIDE_PIXELS = 4;
const CORNER_RADIUS_PIXELS = 12;

/** @param {Point} a @param {Point} b @returns {Box} */
function createBoxFromCorners(a, b) {
  return {
    x_min: Math.min(a.x, b.x),
    y_min: Math.min(a.y, b.y),
    x_max: Math.max(a.x, b.x),
    y_max: Math.max(a.y, b.y),
  };
}

/** @param {Box} box @returns {[corner: Point, opposite: Point][]} */
function listCorners({ x_min, y_min, x_max, y_max }) {
  const corners = [
    { x: x_min, y: y_min },
    { x: x_max, y: y_min },
    { x: x_max, y: y_max },
    { x: x_min, y: y_max },
  ];
  return corners.map((corner, index) => [corner, corners[(index + 2) % 4]]);
}

/**
 * Boxes are in fractions of the image. `onDrag` gets the index of a resized box, or the number of
 * boxes for a new one; the canvas shows the change only once the caller passes it to `update`.
 * @param {string} description
 * @param {(index: number, box: Box) => void} onDrag
 */
export function createBoxCanvas(description, onDrag) {
  const canvas = Object.assign(createCanvas(description), { className: "editable" });
  /** @type {ImageBitmap | null} */
  let image = null;
  /** @type {{box: Box, caption?: string}[]} */
  let items = [];

  const draw = (visibleItems = items) => {
    if (!image) return;
    const context = drawImage(canvas, image);
    for (const { box, caption } of visibleItems)
      drawBox(context, box, { caption, color: COLORS[1] });
  };
  /** @param {PointerEvent} event */
  const getPosition = (event) => {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const round = (/** @type {number} */ value) => Number(clamp(value, 0, 1).toFixed(4));
    return { x: round((event.clientX - left) / width), y: round((event.clientY - top) / height) };
  };
  /** Returns the box to change, and its corner that stays fixed. @param {Point} position */
  const findDragTarget = (position) => {
    for (const [index, { box }] of items.entries()) {
      for (const [corner, anchor] of listCorners(box)) {
        const dx = (corner.x - position.x) * canvas.clientWidth;
        const dy = (corner.y - position.y) * canvas.clientHeight;
        if (Math.hypot(dx, dy) < CORNER_RADIUS_PIXELS) return { index, anchor };
      }
    }
    return { index: items.length, anchor: position };
  };
  const endDrag = () => {
    canvas.onpointermove = canvas.onpointerup = null;
    draw();
  };
  canvas.onpointercancel = endDrag;
  canvas.onpointerdown = (start) => {
    canvas.setPointerCapture(start.pointerId);
    const { index, anchor } = findDragTarget(getPosition(start));
    canvas.onpointermove = (event) => {
      const box = createBoxFromCorners(anchor, getPosition(event));
      draw(items.toSpliced(index, 1, { ...items[index], box }));
    };
    canvas.onpointerup = (event) => {
      endDrag();
      const box = createBoxFromCorners(anchor, getPosition(event));
      const { x_min, y_min, x_max, y_max } = scaleBox(box, canvas.clientWidth, canvas.clientHeight);
      const hasMoved = event.clientX !== start.clientX || event.clientY !== start.clientY;
      if (hasMoved && Math.min(x_max - x_min, y_max - y_min) >= MIN_SIDE_PIXELS) onDrag(index, box);
    };
  };

  /** @param {ImageBitmap | null} newImage @param {typeof items} newItems */
  const update = (newImage, newItems) => {
    [image, items] = [newImage, newItems];
    canvas.hidden = !image;
    draw();
  };
  return { element: h("figure", {}, canvas), update };
}
