// The list of cameras, and the form that adds one.
import { renderCameraPage } from "./camera.js";
import { createAnalysisFields, createConnectionTest, createSourceFields } from "./camera_form.js";
import { buildQuery, listAll, requestJson } from "./client.js";
import { createBadge, createCard, createGroup, createLink, createTable, h } from "./dom.js";
import { createButton, createField, createForm, getFormValues } from "./forms.js";
import { createAge, createLiveView } from "./live.js";
import { session } from "./session.js";
import { sortCamerasByUrgency } from "./situation.js";

const POLL_SECONDS = 5;

/** @param {Camera} camera */
export function createOpenAlertsLink({ name, open_alerts }) {
  return createLink("alerts", buildQuery({ camera: name }), `${open_alerts} open`);
}

/** @param {Camera[]} cameras */
function renderCameraTable(cameras) {
  const rows = sortCamerasByUrgency(cameras).map((camera) => [
    createLink("cameras", camera.name),
    createBadge(camera.status),
    createOpenAlertsLink(camera),
    camera.last_frame_time ? createAge(camera.last_frame_time) : "never",
    camera.error,
  ]);
  return createTable(
    ["Camera", "Status", "Alerts", "Last frame", ""],
    rows,
    "There are no cameras yet.",
  );
}

/** @param {Record<string, any>} values */
async function saveNewCamera({ name, ...settings }) {
  // PUT would replace an existing camera's settings.
  if ((await listAll("/v1/cameras")).some((camera) => camera.name === name)) {
    throw new Error(`There is already a camera called ${name}.`);
  }
  await requestJson("PUT", `/v1/cameras/${encodeURIComponent(name)}`, settings);
  location.hash = `#/cameras/${name}`;
}

function renderNewCameraForm() {
  const sourceFields = createSourceFields();
  const moreFields = h(
    "details",
    {},
    h("summary", {}, "Position and more settings"),
    createAnalysisFields(),
  );
  const overrideButton = createButton(
    "Add it anyway",
    () => form.reportValidity() && saveNewCamera(getFormValues(form)),
  );
  overrideButton.hidden = true;
  /** @param {Record<string, any>} values */
  const add = async (values) => {
    if (!values.url || (await test.run())) return saveNewCamera(values);
    overrideButton.hidden = false;
  };
  const form = createForm(
    "Add camera",
    add,
    createField("Name", "name", { required: true, autocapitalize: "off" }),
    sourceFields,
    moreFields,
  );
  const test = createConnectionTest(form, () => ({
    name: "new-camera",
    settings: getFormValues(form),
  }));
  form.append(test.button, overrideButton);
  // The first URL is tested as soon as it is entered. Later edits wait for a button, because some
  // cameras lock an account after a few failed logins.
  sourceFields
    .querySelector("[name=url]")
    ?.addEventListener("change", () => getFormValues(form).url && test.run(), { once: true });
  return createCard("Add a camera", createGroup("columns", form, test.output));
}

/** @type {Page} */
export async function renderCamerasPage(name, signal) {
  if (name) return renderCameraPage(name, signal);
  const table = await createLiveView(
    signal,
    () => listAll("/v1/cameras"),
    renderCameraTable,
    POLL_SECONDS,
  );
  return [
    h("h1", {}, "Cameras"),
    session.isAdmin && renderNewCameraForm(),
    createCard("", table.element),
  ];
}
