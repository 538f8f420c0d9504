// What lies under a map's features: a coordinate grid and a scale bar, which need no network, and
// tiles if the server has --tile-url.
import { roundUpToStep } from "./charts.js";
import { createSvg, setAttributes } from "./dom.js";
import { formatDistance } from "./format.js";
import { getWorldMeters, unprojectPoint, wrapOffset } from "./geo.js";
import { scaleBox } from "./images.js";
import { createKeyedList } from "./live.js";

const GRID_SPACING_PIXELS = 90;
const SCALE_BAR_PIXELS = 50;

/** @param {number} minimum @param {number} maximum @param {number} step */
function listMultiples(minimum, maximum, step) {
  const first = Math.ceil(minimum / step);
  return Array.from(
    { length: Math.floor(maximum / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

/** @param {number} degrees @param {string} hemispheres the positive one, then the negative one */
function formatDegrees(degrees, hemispheres) {
  return `${Math.abs(Number(degrees.toFixed(6)))}°${hemispheres[degrees < 0 ? 1 : 0]}`;
}

/** @param {Viewport} viewport */
export function renderGrid(viewport) {
  const bounds = viewport.getBounds();
  const northwest = unprojectPoint({ x: bounds.x_min, y: bounds.y_min });
  const southeast = unprojectPoint({ x: bounds.x_max, y: bounds.y_max });
  const step = roundUpToStep((360 * GRID_SPACING_PIXELS) / viewport.scale);
  const meridians = listMultiples(northwest.longitude, southeast.longitude, step).map(
    (longitude) => {
      const { x } = viewport.toScreen({ latitude: 0, longitude });
      const label = formatDegrees(360 * wrapOffset(longitude / 360), "EW");
      return [
        createSvg("line", { x1: x, x2: x, y2: viewport.height }),
        createSvg("text", { x: x + 3, y: 12 }, label),
      ];
    },
  );
  const parallels = listMultiples(southeast.latitude, northwest.latitude, step).map((latitude) => {
    const { y } = viewport.toScreen({ latitude, longitude: 0 });
    const label =
      y > 30 &&
      y < viewport.height - 40 &&
      createSvg("text", { x: 3, y: y - 3 }, formatDegrees(latitude, "NS"));
    return [createSvg("line", { y1: y, y2: y, x2: viewport.width }), label];
  });
  return createSvg("g", { class: "grid" }, meridians, parallels);
}

/** @param {Viewport} viewport */
export function renderScaleBar(viewport) {
  const metersPerPixel = getWorldMeters(unprojectPoint(viewport.center).latitude) / viewport.scale;
  const meters = roundUpToStep(SCALE_BAR_PIXELS * metersPerPixel);
  const y = viewport.height - 10;
  return createSvg(
    "g",
    { class: "scale-bar" },
    createSvg("path", { d: `M10 ${y - 5}v5h${meters / metersPerPixel}v-5` }),
    createSvg("text", { x: 14, y: y - 5 }, formatDistance(meters)),
  );
}

/** Visible tiles keep their elements, so panning does not reload them. @param {string} urlTemplate */
export function createTileLayer(urlTemplate) {
  /** @param {{url: string, attributes: Record<string, number>}} tile */
  const createTile = ({ url }) => {
    const element = createSvg("image", { href: url });
    // Without a network, the grid must stay visible instead of broken-image icons.
    element.addEventListener("error", () => element.setAttribute("visibility", "hidden"));
    return {
      element,
      update: (/** @type {{attributes: Record<string, number>}} */ { attributes }) =>
        setAttributes(element, attributes),
    };
  };
  const list = createKeyedList(
    createSvg("g", {}),
    (/** @type {any} */ tile) => tile.key,
    createTile,
  );
  /** @param {Viewport} viewport */
  const update = (viewport) => {
    const z = Math.round(viewport.zoom);
    const count = 2 ** z;
    const size = viewport.scale / count;
    const { x_min, y_min, x_max, y_max } = scaleBox(viewport.getBounds(), count, count);
    const tiles = [];
    for (let row = Math.max(Math.floor(y_min), 0); row < Math.min(y_max, count); row++) {
      for (let column = Math.floor(x_min); column < x_max; column++) {
        const x = ((column % count) + count) % count;
        const url = urlTemplate
          .replace("{z}", `${z}`)
          .replace("{x}", `${x}`)
          .replace("{y}", `${row}`);
        // The half pixel of overlap hides the seams between scaled tiles.
        const attributes = {
          x: (column - x_min) * size,
          y: (row - y_min) * size,
          width: size + 0.5,
          height: size + 0.5,
        };
        tiles.push({ key: `${z}/${column}/${row}`, url, attributes });
      }
    }
    list.update(tiles);
  };
  return { element: list.element, update };
}
