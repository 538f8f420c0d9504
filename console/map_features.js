// Draws cameras, their view cones, alert bearings and incidents on a map.
import { createSvg } from "./dom.js";
import { formatBearing } from "./format.js";
import { computeDestination, getWorldMeters, hasPosition } from "./geo.js";

/** Drawn lengths only: a camera's real range depends on its lens and the weather. */
const [CONE_METERS, BEARING_METERS] = [10_000, 60_000];
const SEGMENT_COUNT = 24;
const MIN_INCIDENT_RADIUS_PIXELS = 7;

/** @template Item @param {(fraction: number) => Item} getItem is called with 0 to 1 */
function samplePath(getItem) {
  return Array.from({ length: SEGMENT_COUNT + 1 }, (_, index) => getItem(index / SEGMENT_COUNT));
}

/** Returns the outline of each view that has a direction. @param {Camera} camera @returns {Position[][]} */
function computeCones({ settings }) {
  if (!hasPosition(settings)) return [];
  const views = [settings, ...(settings.views ?? [])];
  return views.flatMap(({ azimuth, field_of_view = settings.field_of_view }) => {
    if (azimuth === undefined || field_of_view === undefined) return [];
    const arc = samplePath((fraction) =>
      computeDestination(settings, azimuth + (fraction - 0.5) * field_of_view, CONE_METERS),
    );
    return [field_of_view < 360 ? [settings, ...arc] : arc];
  });
}

/** Returns each alert's bearing once, including those known only through an incident. @param {Situation} situation */
function listBearings({ alerts, incidents }) {
  /** @type {Map<number, Bearing>} */
  const bearings = new Map(
    incidents.flatMap((incident) => incident.bearings).map((item) => [item.alert, item]),
  );
  for (const alert of alerts) {
    const { id, bearing } = alert;
    if (hasPosition(alert) && bearing !== null) bearings.set(id, { ...alert, alert: id, bearing });
  }
  return [...bearings.values()];
}

/** Returns the positions that the initial view must include. @param {Situation} situation @returns {Position[]} */
export function listPositions(situation) {
  const { cameras, incidents } = situation;
  const bearings = listBearings(situation);
  return [
    ...cameras.map((camera) => camera.settings).filter(hasPosition),
    ...cameras.flatMap(computeCones).flat(),
    ...incidents
      .filter(hasPosition)
      .flatMap((incident) =>
        [0, 90, 180, 270].map((bearing) =>
          computeDestination(incident, bearing, incident.radius_meters ?? 0),
        ),
      ),
    ...bearings,
    ...bearings.map((item) => computeDestination(item, item.bearing, CONE_METERS)),
  ];
}

/** @param {Viewport} viewport @param {Position[]} positions */
function formatPoints(viewport, positions) {
  const points = positions.map((position) => viewport.toScreen(position));
  return points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}

/** @param {Point} point @param {number} radius @param {string} label @param {Record<string, string>} link */
function renderMarker({ x, y }, radius, label, link) {
  const text = createSvg(
    "text",
    { x, y: y - Math.min(radius, 40) - 5, "text-anchor": "middle" },
    label,
  );
  return createSvg("a", link, createSvg("circle", { cx: x, cy: y, r: radius }), text);
}

/** @param {Viewport} viewport @param {Bearing} item */
function renderBearing(viewport, item) {
  const path = samplePath((fraction) =>
    computeDestination(item, item.bearing, fraction * BEARING_METERS),
  );
  const isInactive = item.verdict === "false_alarm" || item.state === "closed";
  return createSvg(
    "a",
    { class: isInactive ? "bearing inactive" : "bearing", href: `#/alerts/${item.alert}` },
    createSvg(
      "title",
      {},
      `Alert ${item.alert} from ${item.camera}, ${formatBearing(item.bearing)}`,
    ),
    createSvg("polyline", { points: formatPoints(viewport, path) }),
  );
}

/** @param {Viewport} viewport @param {Incident & Position} incident */
function renderIncident(viewport, incident) {
  const errorPixels =
    ((incident.radius_meters ?? 0) * viewport.scale) / getWorldMeters(incident.latitude);
  const link = { class: "incident", href: `#/alerts/${incident.alerts[0]}` };
  const radius = Math.max(errorPixels, MIN_INCIDENT_RADIUS_PIXELS);
  return renderMarker(viewport.toScreen(incident), radius, `Incident ${incident.id}`, link);
}

/** @param {Viewport} viewport @param {Situation} situation */
export function renderFeatures(viewport, situation) {
  const { cameras, incidents } = situation;
  const getHealthClass = (/** @type {Camera} */ camera) =>
    camera.status === "ok" ? "" : "inactive";
  const cones = cameras.map((camera) =>
    computeCones(camera).map((cone) =>
      createSvg("polygon", {
        class: `cone ${getHealthClass(camera)}`,
        points: formatPoints(viewport, cone),
      }),
    ),
  );
  const cameraMarkers = cameras.map((camera) => {
    const { name, status, settings } = camera;
    const link = { class: `camera ${getHealthClass(camera)}`, href: `#/cameras/${name}` };
    const label = status === "ok" ? name : `${name} (${status})`;
    return hasPosition(settings) && renderMarker(viewport.toScreen(settings), 6, label, link);
  });
  return [
    cones,
    listBearings(situation).map((item) => renderBearing(viewport, item)),
    incidents.filter(hasPosition).map((incident) => renderIncident(viewport, incident)),
    cameraMarkers,
  ];
}
