// One alert's page: its frames as a loop, its verdict, and where it is.
import { ApiError, listAll, requestJson } from "./client.js";
import {
  createBadge,
  createCard,
  createDefinitionList,
  createGroup,
  createLink,
  h,
  setChildren,
} from "./dom.js";
import {
  formatBearing,
  formatDuration,
  formatIncidentPosition,
  formatPercent,
  formatTime,
} from "./format.js";
import { createFrameLoop } from "./frame_loop.js";
import { hasPosition } from "./geo.js";
import { normalizeBox } from "./images.js";
import { createAge, startPolling } from "./live.js";
import { createMap } from "./map.js";
import { session } from "./session.js";
import { getLatestFrameTime, getSnapshotPath, renderIncidentAlerts } from "./situation.js";
import { createVerdictPanel } from "./verdicts.js";

const POLL_SECONDS = 3;
/** @type {Record<string, string>} */
const CLOSE_REASONS = {
  quiet: "It was no longer detected",
  gap: "The camera gave no usable frames. It may still be burning",
  operator: "An operator closed it",
  camera_deleted: "The camera was deleted",
};

/** @typedef {{alert: Alert, camera: Camera | null, incident: Incident | null}} AlertContext */

/** @param {string} id @returns {Promise<AlertContext>} */
async function fetchAlertContext(id) {
  /** @type {Alert} */
  const alert = await requestJson("GET", `/v1/alerts/${id}`);
  /** Alerts outlive their cameras. @param {unknown} error */
  const ignoreNotFound = (error) => {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  };
  const [camera, incidents] = await Promise.all([
    requestJson("GET", `/v1/cameras/${alert.camera}`).catch(ignoreNotFound),
    listAll("/v1/incidents", { alert: id, order: "newest" }),
  ]);
  return { alert, camera, incident: incidents[0] ?? null };
}

/**
 * Returns the frames before the first detection, the evidence, and, while the alert is open, the
 * camera's latest frame of the same view.
 * @param {AlertContext} context
 */
function listLoopFrames({ alert, camera }) {
  const firstSeen = Date.parse(alert.first_seen);
  /** @param {string} time */
  const describeOffset = (time) => {
    const seconds = (Date.parse(time) - firstSeen) / 1000;
    if (seconds === 0) return "first detection";
    return `${formatDuration(Math.abs(seconds))} ${seconds < 0 ? "before" : "after"} the first detection`;
  };
  /** @type {LoopFrame[]} */
  const frames = [...alert.preceding_frames, ...alert.evidence].map((frame) => ({
    path: `/v1/files/${frame.image}`,
    time: frame.time,
    description: describeOffset(frame.time),
    box: "box" in frame ? normalizeBox(/** @type {Evidence} */ (frame).box, frame) : null,
  }));
  const time = camera && alert.state === "open" && getLatestFrameTime(camera, alert.view);
  if (time && frames.every((frame) => Date.parse(frame.time) < Date.parse(time))) {
    const box = time === alert.last_seen ? normalizeBox(alert.box, alert) : null;
    frames.push({
      path: getSnapshotPath(alert.camera, alert.view),
      time,
      description: "latest frame",
      box,
    });
  }
  return frames.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

/** @param {AlertContext} context */
function renderDetails({ alert, camera, incident }) {
  return createDefinitionList([
    ["State", [createBadge(alert.state), alert.closed_at && ` ${formatTime(alert.closed_at)}`]],
    [
      "Camera",
      camera
        ? [createLink("cameras", camera.name), " ", createBadge(camera.status)]
        : `${alert.camera} (deleted)`,
    ],
    ["Closed because", alert.close_reason && CLOSE_REASONS[alert.close_reason]],
    ["View", camera?.views.length !== 1 && alert.view],
    ["Bearing", alert.bearing !== null && formatBearing(alert.bearing)],
    ["Position", incident && createLink("map", incident.id, formatIncidentPosition(incident))],
    ["Seen from", incident && renderIncidentAlerts(incident)],
    ["First seen", formatTime(alert.first_seen)],
    ["Last seen", createAge(alert.last_seen)],
    ["Detections", `${alert.sightings} frames, at best ${formatPercent(alert.score)}`],
    ["Model", alert.model],
    [
      "Dataset",
      alert.dataset && (session.isAdmin ? createLink("datasets", alert.dataset) : alert.dataset),
    ],
  ]);
}

/** Returns what the map shows for this alert alone. @param {AlertContext} context @returns {Situation} */
function getSituation({ alert, camera, incident }) {
  return {
    cameras: camera ? [camera] : [],
    alerts: [alert],
    incidents: incident ? [incident] : [],
  };
}

/** @param {string} id @param {AbortSignal} signal */
export async function renderAlertPage(id, signal) {
  if (!/^\d+$/.test(id)) throw new ApiError(404, `There is no alert ${id}.`);
  const [heading, details] = [h("h1"), h("div")];
  const loop = createFrameLoop(signal);
  const verdictPanel = createVerdictPanel(id, () => refresh());
  const map = createMap(await requestJson("GET", "/v1/settings"));
  const mapCard = createCard("", map.element);
  /** @param {AlertContext} context */
  const update = (context) => {
    const { alert } = context;
    heading.textContent = `Alert ${id}: ${alert.label} at ${alert.camera}`;
    loop.update(listLoopFrames(context), normalizeBox(alert.extent, alert));
    verdictPanel.update(alert);
    setChildren(details, renderDetails(context));
    mapCard.hidden = !hasPosition(alert);
    map.update(getSituation(context));
  };
  const refresh = await startPolling(signal, () => fetchAlertContext(id), update, POLL_SECONDS);
  const sidebar = h(
    "div",
    {},
    createCard("Verdict", verdictPanel.element),
    createCard("", details),
    mapCard,
  );
  return [heading, createGroup("with-sidebar", createCard("", loop.element), sidebar)];
}
