// The operator's home page: open alerts, located incidents, and each camera's latest frame.
import { createAlertList } from "./alerts.js";
import {
  createBadge,
  createCard,
  createGroup,
  createLink,
  createNote,
  h,
  setChildren,
} from "./dom.js";
import { createLazyImage } from "./images.js";
import { createAge, createKeyedList, startPolling } from "./live.js";
import { session } from "./session.js";
import {
  fetchSituation,
  getSnapshotPath,
  renderIncidentTable,
  sortCamerasByUrgency,
} from "./situation.js";

const POLL_SECONDS = 3;

/** @param {Camera} camera */
function createCameraTile({ name }) {
  const image = createLazyImage(`The latest frame of ${name}`);
  const caption = h("div");
  const element = h("a", { className: "tile", href: `#/cameras/${name}` }, image.element, caption);
  const age = createNote("No frame yet");
  /** The age is that of the image itself. @type {ImageSource["decorate"]} */
  const decorate = (_, time) => setChildren(age, time && createAge(time));
  let frameKey = "";
  /** @param {Camera} camera */
  const update = (camera) => {
    const key = `${camera.frames} ${camera.last_frame_time}`;
    if (camera.last_frame_time && key !== frameKey) {
      if (!frameKey) setChildren(age, createAge(camera.last_frame_time));
      image.setSource({ path: getSnapshotPath(name), decorate });
      frameKey = key;
    }
    element.classList.toggle("urgent", camera.open_alerts > 0);
    element.classList.toggle("inactive", camera.status !== "ok");
    setChildren(
      caption,
      createGroup("tile-title", h("strong", {}, name), createBadge(camera.status)),
      age,
      camera.error && createNote(camera.error),
    );
  };
  return { element, update };
}

/** An empty alert list is good news only if every camera is ok. @param {Camera[]} cameras */
function formatCameraSummary(cameras) {
  if (!cameras.length) return "There are no cameras yet.";
  const okCount = cameras.filter((camera) => camera.status === "ok").length;
  if (okCount === cameras.length) return "Every camera is ok.";
  return `${cameras.length - okCount} of ${cameras.length} cameras cannot detect a fire now.`;
}

/** @type {Page} */
export async function renderHomePage(_, signal) {
  const [alertSummary, cameraSummary, incidentList] = [createNote(), createNote(), h("div")];
  const alertList = createAlertList();
  const cameraGrid = createKeyedList(
    createGroup("tiles"),
    (camera) => camera.name,
    createCameraTile,
  );
  /** @param {Situation} situation */
  const update = ({ alerts, cameras, incidents }) => {
    const isJudged = (/** @type {Alert} */ alert) => Number(alert.verdict !== null);
    alertList.update(alerts.toSorted((a, b) => isJudged(a) - isJudged(b)));
    cameraGrid.update(sortCamerasByUrgency(cameras));
    setChildren(
      incidentList,
      incidents.length > 0 && createCard("Incidents", renderIncidentTable(incidents)),
    );
    alertSummary.textContent = alerts.length ? "" : "No open alerts.";
    const addLink = session.isAdmin && createLink("cameras", "", "Add a camera");
    setChildren(cameraSummary, formatCameraSummary(cameras), " ", addLink);
  };
  await startPolling(signal, fetchSituation, update, POLL_SECONDS);
  return [
    h("h1", { className: "visually-hidden" }, "Home"),
    h("h2", { className: "section" }, "Open alerts"),
    alertSummary,
    alertList.element,
    incidentList,
    h("h2", { className: "section" }, "Cameras"),
    cameraSummary,
    cameraGrid.element,
  ];
}
