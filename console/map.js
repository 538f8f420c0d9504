// The map component, and the page that shows every camera and open incident on it.
import { requestJson } from "./client.js";
import {
  createCard,
  createGroup,
  createLink,
  createNote,
  createSvg,
  h,
  setChildren,
} from "./dom.js";
import { createButton } from "./forms.js";
import { hasPosition } from "./geo.js";
import { startPolling } from "./live.js";
import { createTileLayer, renderGrid, renderScaleBar } from "./map_base.js";
import { listPositions, renderFeatures } from "./map_features.js";
import { attachViewportInput, Viewport } from "./map_viewport.js";
import { fetchSituation, renderIncidentTable } from "./situation.js";

const POLL_SECONDS = 5;

/**
 * The view fits its content until the user moves it.
 * @param {ServerSettings} settings
 */
export function createMap({ tile_url, tile_attribution }) {
  const viewport = new Viewport();
  const tiles = tile_url ? createTileLayer(tile_url) : null;
  const overlay = createSvg("g", {});
  const surface = h(
    "div",
    { className: "map-surface", tabIndex: 0, role: "group", ariaLabel: "Map" },
    createSvg("svg", {}, tiles?.element, overlay),
  );
  /** @type {Situation} */
  let situation = { cameras: [], alerts: [], incidents: [] };
  /** @type {Position[]} */
  let focusPositions = [];
  let isFitted = true;

  const draw = () => {
    Object.assign(viewport, { width: surface.clientWidth, height: surface.clientHeight });
    if (!viewport.width) return;
    if (isFitted) viewport.fit(focusPositions);
    tiles?.update(viewport);
    setChildren(
      overlay,
      renderGrid(viewport),
      renderFeatures(viewport, situation),
      renderScaleBar(viewport),
    );
  };
  /** @param {boolean} value */
  const setFitted = (value) => {
    isFitted = value;
    draw();
  };
  /** @param {string} text @param {string} ariaLabel @param {number} levels */
  const createZoomButton = (text, ariaLabel, levels) => {
    const zoom = () => {
      viewport.zoomBy(levels);
      setFitted(false);
    };
    return Object.assign(createButton(text, zoom), { ariaLabel });
  };
  attachViewportInput(surface, viewport, () => setFitted(false));
  new ResizeObserver(draw).observe(surface);

  /** @param {Situation} newSituation @param {Situation} focus the part of it to fit the view to */
  const update = (newSituation, focus = newSituation) => {
    [situation, focusPositions] = [newSituation, listPositions(focus)];
    draw();
  };
  const controls = createGroup(
    "map-controls",
    createZoomButton("+", "Zoom in", 1),
    createZoomButton("−", "Zoom out", -1),
    createButton("Fit", () => setFitted(true)),
  );
  const attribution = tile_attribution && createGroup("map-attribution", tile_attribution);
  return { element: createGroup("map", surface, controls, attribution), update };
}

/** @param {Camera[]} cameras */
function renderUnmappedCameras(cameras) {
  const names = cameras
    .filter((camera) => !hasPosition(camera.settings))
    .map((camera) => camera.name);
  const links = names.map((name, index) => [index > 0 && ", ", createLink("cameras", name)]);
  return (
    names.length > 0 && createNote("Not on the map, for lack of a latitude and longitude: ", links)
  );
}

/** The argument is an incident to focus on, which may be closed. @type {Page} */
export async function renderMapPage(incidentId, signal) {
  const map = createMap(await requestJson("GET", "/v1/settings"));
  const [unmappedNote, incidentTable] = [h("div"), h("div")];
  const load = async () => {
    const situation = await fetchSituation();
    if (!incidentId) return { situation, focus: situation };
    /** @type {Incident} */
    const incident = await requestJson("GET", `/v1/incidents/${incidentId}`);
    if (situation.incidents.every(({ id }) => id !== incident.id))
      situation.incidents.push(incident);
    return { situation, focus: { cameras: [], alerts: [], incidents: [incident] } };
  };
  /** @param {{situation: Situation, focus: Situation}} data */
  const update = ({ situation, focus }) => {
    map.update(situation, focus);
    setChildren(unmappedNote, renderUnmappedCameras(situation.cameras));
    setChildren(incidentTable, renderIncidentTable(situation.incidents));
  };
  await startPolling(signal, load, update, POLL_SECONDS);
  return [
    h("h1", {}, incidentId ? `Incident ${incidentId}` : "Map"),
    createCard("", map.element, unmappedNote),
    createCard("Incidents", incidentTable),
  ];
}
