// The current cameras, open alerts and open incidents, which the home page and the map share.
import { buildQuery, listAll } from "./client.js";
import { createLink, createTable } from "./dom.js";
import { formatIncidentPosition } from "./format.js";
import { createAge } from "./live.js";

/** @returns {Promise<Situation>} */
export async function fetchSituation() {
  const [cameras, alerts, incidents] = await Promise.all([
    listAll("/v1/cameras"),
    listAll("/v1/alerts", { state: "open", order: "newest" }),
    listAll("/v1/incidents", { state: "open", order: "newest" }),
  ]);
  return { cameras, alerts, incidents };
}

/** Cameras with open alerts come first, then those that are not ok. @param {Camera[]} cameras */
export function sortCamerasByUrgency(cameras) {
  /** @param {Camera} camera */
  const getUrgency = (camera) => (camera.open_alerts ? 2 : Number(camera.status !== "ok"));
  return cameras.toSorted((a, b) => getUrgency(b) - getUrgency(a) || a.name.localeCompare(b.name));
}

/** @param {string} cameraName @param {string | null} [view] */
export function getSnapshotPath(cameraName, view) {
  return `/v1/cameras/${cameraName}/snapshot${buildQuery({ view })}`;
}

/** @param {Camera} camera @param {string | null} view @returns {string | null} */
export function getLatestFrameTime(camera, view) {
  const source = view ? camera.views.find(({ name }) => name === view) : camera;
  return source?.last_frame_time ?? null;
}

/** Links to each alert whose bearing is part of `incident`. @param {Incident} incident */
export function renderIncidentAlerts(incident) {
  return incident.bearings.map(({ alert, camera }, index) => [
    index > 0 && ", ",
    createLink("alerts", alert, camera),
  ]);
}

/** @param {Incident[]} incidents */
export function renderIncidentTable(incidents) {
  const rows = incidents.map((incident) => [
    createLink("map", incident.id, `Incident ${incident.id}`),
    formatIncidentPosition(incident),
    renderIncidentAlerts(incident),
    createAge(incident.created_at),
  ]);
  return createTable(
    ["", "Position", "Seen from", "Located"],
    rows,
    "No open incidents. An incident needs crossing bearings from two cameras.",
  );
}
