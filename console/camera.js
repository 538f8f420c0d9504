// One camera's page: its health and latest frame and, for an admin, its zones and settings.
import {
  createAnalysisFields,
  createConnectionTest,
  createDirectionFields,
  createSourceFields,
  getChangedSettings,
} from "./camera_form.js";
import { createOpenAlertsLink } from "./cameras.js";
import { fetchImage, requestJson } from "./client.js";
import { createBadge, createCard, createGroup, createNote, h, setChildren } from "./dom.js";
import { formatTime } from "./format.js";
import { createButton, createForm, createSelect, getFormValues, setFormValues } from "./forms.js";
import { createCanvas, drawImage } from "./images.js";
import { createAge, startPolling } from "./live.js";
import { session } from "./session.js";
import { getLatestFrameTime, getSnapshotPath } from "./situation.js";
import { createZoneEditor } from "./zones.js";

const POLL_SECONDS = 3;

/** @typedef {(changes: Record<string, unknown>) => Promise<Camera>} SaveSettings */

/** @param {Camera} camera */
function renderHealth(camera) {
  return [
    createBadge(camera.status),
    camera.error && ` ${camera.error}.`,
    ` ${camera.frames} frames`,
    camera.dropped_frames > 0 && `, ${camera.dropped_frames} dropped`,
    camera.moving && ", and the view is moving",
    ". Alerts: ",
    createOpenAlertsLink(camera),
  ];
}

/** Shows the latest frame without controls, for an operator. @param {string} name */
function createReadOnlyFrame(name) {
  const canvas = createCanvas(`The latest frame of ${name}`);
  /** @param {ImageBitmap | null} image */
  const update = (image) => {
    canvas.hidden = !image;
    if (image) drawImage(canvas, image);
  };
  return { element: h("figure", {}, canvas), update };
}

/**
 * The latest frame with its time. For a pan-tilt camera, one view can be selected; the zones and
 * the direction are then that view's.
 * @param {Camera} camera
 * @param {SaveSettings} save
 */
function createFramePanel(camera, save) {
  const getView = () => getFormValues(viewSelector).view ?? null;
  const listViewSettings = () => camera.settings.views ?? [];
  /** @returns {ViewSettings} */
  const getViewSettings = () =>
    getView() ? (listViewSettings().find(({ name }) => name === getView()) ?? {}) : camera.settings;
  const getZones = () => getViewSettings().ignore_zones ?? camera.settings.ignore_zones ?? [];
  /** @param {ViewSettings} settings */
  const saveView = async (settings) => {
    const name = getView();
    const otherViews = listViewSettings().filter((view) => view.name !== name);
    await save(
      name
        ? { views: [...otherViews, { ...settings, name }] }
        : { ignore_zones: settings.ignore_zones },
    );
  };
  const frame = session.isAdmin
    ? createZoneEditor((ignore_zones) => saveView({ ...getViewSettings(), ignore_zones }))
    : createReadOnlyFrame(camera.name);
  const directionForm = createForm(
    "Save view",
    (direction) => saveView({ ignore_zones: getViewSettings().ignore_zones, ...direction }),
    createDirectionFields(),
  );
  const [viewSelector, caption] = [createGroup("row"), createNote("No frame yet.")];
  /** @type {TimedImage | null} */
  let image = null;
  let [imageKey, viewNamesKey] = ["", ""];

  const updateViewSelector = () => {
    const names = [
      ...new Set([...camera.views, ...listViewSettings()].map(({ name }) => name)),
    ].sort();
    if (names.join() === viewNamesKey) return;
    viewNamesKey = names.join();
    const view = getView();
    const hasViews = names.length > 1 || listViewSettings().length > 0;
    setChildren(viewSelector, hasViews && createSelect("View", "view", names, "All views"));
    setFormValues(viewSelector, { view });
  };
  const draw = async () => {
    const [view, time] = [getView(), getLatestFrameTime(camera, getView())];
    const key = `${view} ${time}`;
    directionForm.hidden = !(view && session.isAdmin);
    frame.update(image, getZones());
    if (key === imageKey) return;
    imageKey = key;
    const result =
      time &&
      (await fetchImage("GET", getSnapshotPath(camera.name, view)).catch(
        (/** @type {Error} */ error) => error,
      ));
    if (key !== imageKey) return;
    image = result instanceof ImageBitmap ? result : null;
    frame.update(image, getZones());
    if (image?.time)
      setChildren(caption, `Latest frame: ${formatTime(image.time)}, `, createAge(image.time));
    else
      setChildren(
        caption,
        result instanceof Error ? `No image: ${result.message}` : "No frame yet.",
      );
  };
  viewSelector.onchange = () => {
    setFormValues(directionForm, { ...getViewSettings() });
    draw();
  };
  /** @param {Camera} newCamera */
  const update = (newCamera) => {
    camera = newCamera;
    updateViewSelector();
    draw();
  };
  return { element: createCard("", viewSelector, caption, frame.element, directionForm), update };
}

/** @param {Camera} camera @param {SaveSettings} save */
function renderSettings({ name, settings }, save) {
  const status = h("p", { className: "muted", role: "status" });
  const submit = async () => {
    status.textContent = "";
    ({ settings } = await save(getChangedSettings(form, settings)));
    setFormValues(form, settings);
    status.textContent = `Saved at ${new Date().toLocaleTimeString()}.`;
  };
  const remove = async () => {
    if (!confirm(`Delete ${name}? Its alerts are kept.`)) return;
    await requestJson("DELETE", `/v1/cameras/${name}`);
    location.hash = "#/cameras";
  };
  const form = createForm("Save", submit, createSourceFields(), createAnalysisFields());
  const test = createConnectionTest(form, () => ({
    name,
    settings: getChangedSettings(form, settings),
  }));
  setFormValues(form, settings);
  form.append(test.button, createButton("Delete camera", remove));
  const note = createNote(
    "An emptied field goes back to its default. An empty password keeps the saved one.",
  );
  return createCard("Settings", note, form, status, test.output);
}

/** @param {string} name @param {AbortSignal} signal */
export async function renderCameraPage(name, signal) {
  const path = `/v1/cameras/${name}`;
  /** @type {SaveSettings} */
  const save = async (changes) => {
    const saved = await requestJson("PATCH", path, changes);
    await refresh();
    return saved;
  };
  /** @type {Camera} */
  const camera = await requestJson("GET", path);
  const [health, framePanel] = [h("p"), createFramePanel(camera, save)];
  /** @param {Camera} current */
  const update = (current) => {
    setChildren(health, renderHealth(current));
    framePanel.update(current);
  };
  const refresh = await startPolling(signal, () => requestJson("GET", path), update, POLL_SECONDS);
  const settings = session.isAdmin && renderSettings(camera, save);
  return [h("h1", {}, name), health, createGroup("columns", framePanel.element, settings)];
}
