// Line charts and confusion matrices.
import { createGroup, createNote, createSvg, createTable, h } from "./dom.js";

export const COLORS = ["#e2571e", "#2f80d9", "#2a9d63", "#9b59d0", "#c79a00", "#d6457f"];
const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN] = [440, 230, 46, 36, 10];

/** Rounds up to 1, 2 or 5 times a power of ten. @param {number} value */
export function roundUpToStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** Returns round tick values from 0 to at least `maximum`. @param {number} maximum @param {number} smallestStep */
function computeTicks(maximum, smallestStep) {
  const step = roundUpToStep(Math.max(maximum / 5, smallestStep));
  const length = Math.max(Math.ceil(maximum / step - 1e-9), 1) + 1;
  return Array.from({ length }, (_, i) => Number((i * step).toPrecision(6)));
}

/** @param {string} xLabel the x axis label @param {{name: string, points: number[][]}[]} lines */
export function createLineChart(xLabel, lines) {
  const points = lines.flatMap((line) => line.points);
  if (!points.length) return createNote("Nothing to draw yet.");
  const [xs, ys] = [0, 1].map((axis) => {
    const maximum = points.reduce((largest, point) => Math.max(largest, point[axis]), 0);
    return computeTicks(
      maximum,
      points.every((point) => Number.isInteger(point[axis])) && !axis ? 1 : 1e-6,
    );
  });
  const x = (/** @type {number} */ value) =>
    LEFT + ((WIDTH - LEFT - 2 * MARGIN) * value) / xs[xs.length - 1];
  const y = (/** @type {number} */ value) =>
    HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - MARGIN) * value) / ys[ys.length - 1];
  const chart = createSvg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${lines.map((line) => line.name)} by ${xLabel}`,
    },
    ...ys.flatMap((tick) => [
      createSvg("line", { x1: LEFT, x2: WIDTH - 2 * MARGIN, y1: y(tick), y2: y(tick) }),
      createSvg("text", { x: LEFT - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
    ]),
    ...xs.map((tick) =>
      createSvg(
        "text",
        { x: x(tick), y: HEIGHT - BOTTOM + 16, "text-anchor": "middle" },
        String(tick),
      ),
    ),
    createSvg("text", { x: (WIDTH + LEFT) / 2, y: HEIGHT - 3, "text-anchor": "middle" }, xLabel),
    ...lines.map((line, i) => {
      const vertices = [...line.points, ...line.points.slice(-1)]; // so that a single point renders as a dot
      return createSvg("polyline", {
        stroke: COLORS[i % COLORS.length],
        points: vertices.map(([a, b]) => `${x(a)},${y(b)}`).join(" "),
      });
    }),
  );
  const legendItems = lines.map((line, i) => {
    const dot = h("i");
    dot.style.background = COLORS[i % COLORS.length];
    return h("span", {}, dot, line.name);
  });
  return h("figure", {}, chart, createGroup("legend", legendItems));
}

/** @param {number[][]} counts @param {string[]} names */
export function createConfusionMatrix(counts, names) {
  const element = createTable(
    ["Actual \\ predicted", ...names],
    counts.map((row, i) => [names[i], ...row]),
  );
  element.classList.add("matrix");
  element.querySelector("table")?.classList.remove("stacked");
  element.querySelectorAll("tbody tr").forEach((row, i) => {
    const total = counts[i].reduce((sum, count) => sum + count, 0) || 1;
    counts[i].forEach((count, j) => {
      const cell = /** @type {HTMLElement} */ (row.children[j + 1]);
      cell.style.background = `color-mix(in srgb, var(${i === j ? "--success" : "--danger"}) ${(45 * count) / total}%, transparent)`;
    });
  });
  return element;
}
