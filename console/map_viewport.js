// The visible part of a map, and the mouse, touch and keyboard input that moves it.
import { projectPosition, wrapOffset } from "./geo.js";
import { clamp } from "./images.js";

export const TILE_PIXELS = 256;
const [MIN_ZOOM, MAX_ZOOM, MAX_FIT_ZOOM] = [1, 19, 14];
const FIT_FRACTION = 0.8;
const DRAG_THRESHOLD_PIXELS = 4;
const KEY_PAN_PIXELS = 60;

export class Viewport {
  /** In world coordinates; see projectPosition(). */
  center = { x: 0.5, y: 0.5 };
  /** As in tile URLs, but fractional. */
  zoom = MIN_ZOOM;
  width = 0;
  height = 0;

  /** The width of the world in pixels. */
  get scale() {
    return TILE_PIXELS * 2 ** this.zoom;
  }

  /** @param {Position} position @returns {Point} in pixels from the top left */
  toScreen(position) {
    const { x, y } = projectPosition(position);
    return {
      x: this.width / 2 + wrapOffset(x - this.center.x) * this.scale,
      y: this.height / 2 + (y - this.center.y) * this.scale,
    };
  }

  /** Returns the visible world coordinates; x may be outside 0 to 1. @returns {Box} */
  getBounds() {
    const [dx, dy] = [this.width / 2 / this.scale, this.height / 2 / this.scale];
    const { x, y } = this.center;
    return { x_min: x - dx, y_min: y - dy, x_max: x + dx, y_max: y + dy };
  }

  /** Moves the map's content by this many pixels. @param {number} dx @param {number} dy */
  pan(dx, dy) {
    this.center = {
      x: this.center.x - dx / this.scale,
      y: clamp(this.center.y - dy / this.scale, 0, 1),
    };
  }

  /** @param {number} levels @param {Point} anchor the screen point that stays in place */
  zoomBy(levels, anchor = { x: this.width / 2, y: this.height / 2 }) {
    const [dx, dy] = [anchor.x - this.width / 2, anchor.y - this.height / 2];
    this.pan(-dx, -dy);
    this.zoom = clamp(this.zoom + levels, MIN_ZOOM, MAX_ZOOM);
    this.pan(dx, dy);
  }

  /** @param {Position[]} positions */
  fit(positions) {
    const points = positions.map(projectPosition);
    if (!points.length) return;
    const xs = points.map(({ x }) => points[0].x + wrapOffset(x - points[0].x));
    const ys = points.map(({ y }) => y);
    const [left, right, top, bottom] = [
      Math.min(...xs),
      Math.max(...xs),
      Math.min(...ys),
      Math.max(...ys),
    ];
    const scale =
      FIT_FRACTION * Math.min(this.width / (right - left), this.height / (bottom - top));
    this.center = { x: (left + right) / 2, y: (top + bottom) / 2 };
    this.zoom = clamp(Math.log2(scale / TILE_PIXELS), MIN_ZOOM, MAX_FIT_ZOOM);
  }
}

/** @param {HTMLElement} element @param {MouseEvent} event @returns {Point} */
function getPointerPosition(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** One pointer pans, and two pinch. @param {HTMLElement} element @param {Viewport} viewport @param {() => void} onChange */
function attachPointerInput(element, viewport, onChange) {
  /** @type {Map<number, Point>} */
  const pointers = new Map();
  const getDistance = (/** @type {Point} */ a, /** @type {Point} */ b) =>
    Math.hypot(a.x - b.x, a.y - b.y);
  element.onpointerdown = (event) =>
    pointers.set(event.pointerId, getPointerPosition(element, event));
  element.onpointerup =
    element.onpointercancel =
    element.onpointerleave =
      (event) => pointers.delete(event.pointerId);
  element.onpointermove = (event) => {
    const [previous, current] = [pointers.get(event.pointerId), getPointerPosition(element, event)];
    if (!previous) return;
    // Capturing the pointer cancels its click, so a tap on a link must not start a drag.
    const isDragging = element.hasPointerCapture(event.pointerId);
    if (!isDragging && getDistance(previous, current) < DRAG_THRESHOLD_PIXELS) return;
    element.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((point) => point !== previous);
    if (other)
      viewport.zoomBy(
        Math.log2(getDistance(current, other) / getDistance(previous, other)) || 0,
        other,
      );
    else viewport.pan(current.x - previous.x, current.y - previous.y);
    pointers.set(event.pointerId, current);
    onChange();
  };
}

/** @param {HTMLElement} element @param {Viewport} viewport @param {() => void} onChange */
export function attachViewportInput(element, viewport, onChange) {
  attachPointerInput(element, viewport, onChange);
  element.onwheel = (event) => {
    event.preventDefault();
    viewport.zoomBy(clamp(-event.deltaY / 200, -0.5, 0.5), getPointerPosition(element, event));
    onChange();
  };
  /** @type {Record<string, () => void>} */
  const keyActions = {
    ArrowLeft: () => viewport.pan(KEY_PAN_PIXELS, 0),
    ArrowRight: () => viewport.pan(-KEY_PAN_PIXELS, 0),
    ArrowUp: () => viewport.pan(0, KEY_PAN_PIXELS),
    ArrowDown: () => viewport.pan(0, -KEY_PAN_PIXELS),
    "+": () => viewport.zoomBy(1),
    "-": () => viewport.zoomBy(-1),
  };
  element.onkeydown = (event) => {
    if (!(event.key in keyActions) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keyActions[event.key]();
    onChange();
  };
}
