// The fields of a camera's settings, and the test of its URL.
import { fetchImage } from "./client.js";
import { createNote, h, setChildren } from "./dom.js";
import { createButton, createField, createSelect, getFormValues, setFormValues } from "./forms.js";
import { createCanvas, drawImage } from "./images.js";

/** @typedef {[label: string, name: string, properties?: Record<string, string>]} FieldSpec */

const [NUMBER, INTEGER] = [{ type: "number" }, { type: "number", step: "1" }];

/** @type {FieldSpec[]} */
const SOURCE_FIELDS = [
  [
    "URL",
    "url",
    { placeholder: "rtsp://… or http://…; empty if it pushes frames", inputMode: "url" },
  ],
  ["Username", "username"],
  ["Password", "password", { type: "password", autocomplete: "new-password" }],
  ["Interval, s", "interval_seconds", NUMBER],
  ["Certificate SHA-256", "tls_fingerprint", { placeholder: "If self-signed" }],
];
/** @type {FieldSpec[]} */
const DIRECTION_FIELDS = [
  ["Azimuth, °", "azimuth", NUMBER],
  ["Field of view, °", "field_of_view", NUMBER],
];
/** @type {FieldSpec[]} */
const POSITION_FIELDS = [
  ["Latitude", "latitude", NUMBER],
  ["Longitude", "longitude", NUMBER],
  ...DIRECTION_FIELDS,
];
/** @type {FieldSpec[]} */
const DETECTION_FIELDS = [
  ["Sensitivity, 0 to 1", "sensitivity", NUMBER],
  ["Model", "model", { placeholder: "The default" }],
  ["Lowest score", "min_score", { ...NUMBER, placeholder: "The model's" }],
  ["Input size, px", "size", { ...INTEGER, placeholder: "The model's" }],
  ["Tile size, px", "tile", { ...INTEGER, placeholder: "No tiles" }],
];
/** @type {FieldSpec[]} */
const ALERT_FIELDS = [
  ["Frames to confirm", "confirm_frames", INTEGER],
  ["Out of, frames", "window_frames", INTEGER],
  ["Close after, s", "quiet_seconds", INTEGER],
  ["Silent after, s", "silent_seconds", INTEGER],
  ["Frozen after, frames", "frozen_frames", INTEGER],
];
const CONNECTION_SETTINGS = ["url", "username", "password", "tls_fingerprint"];

/** @param {FieldSpec[]} specs */
function createFields(specs) {
  return specs.map(([label, name, properties]) =>
    createField(label, name, { autocapitalize: "off", ...properties }),
  );
}

/** @param {string} legend @param {...Child} fields */
function createFieldset(legend, ...fields) {
  return h("fieldset", {}, h("legend", {}, legend), fields);
}

export function createSourceFields() {
  return createFieldset("Source", createFields(SOURCE_FIELDS));
}

export function createDirectionFields() {
  return createFields(DIRECTION_FIELDS);
}

export function createAnalysisFields() {
  const projection = createSelect(
    "Projection",
    "projection",
    ["pinhole", "panorama"],
    "The default",
  );
  return [
    createFieldset("Position, for bearings and the map", createFields(POSITION_FIELDS), projection),
    createFieldset("Detection", createFields(DETECTION_FIELDS)),
    createFieldset("Alerts and health", createFields(ALERT_FIELDS)),
  ];
}

/**
 * Returns the PATCH body that turns `saved` into `values`. An emptied field is null, which resets it.
 * @param {Element} form
 * @param {Record<string, unknown>} saved
 */
export function getChangedSettings(form, saved) {
  const values = getFormValues(form);
  const names = [...form.querySelectorAll("[name]")].map(
    (input) => input.getAttribute("name") ?? "",
  );
  const changedNames = names.filter((name) => values[name] !== (saved[name] ?? undefined));
  // The server drops the login with the old URL, though the form still shows its username.
  if (changedNames.includes("url") && values.url) changedNames.push("username");
  // The password is never shown, so an empty field keeps it unless the username is removed.
  if (changedNames.includes("username") && !values.username) changedNames.push("password");
  return Object.fromEntries(changedNames.map((name) => [name, values[name] ?? null]));
}

/**
 * Fetches one frame with the form's unsaved settings, and shows it or the cause of the failure.
 * @param {HTMLFormElement} form
 * @param {() => {name: string, settings: Record<string, unknown>}} getCamera
 */
export function createConnectionTest(form, getCamera) {
  const output = h("div", { className: "test-result", role: "status" });
  let latestTestId = 0;
  /** @param {string} fingerprint */
  const trustCertificate = (fingerprint) => {
    setFormValues(form, { ...getFormValues(form), tls_fingerprint: fingerprint });
    return run();
  };
  /** @param {Error} error */
  const renderFailure = ({ message }) => {
    const fingerprint = message.match(/tls_fingerprint.*([0-9a-f]{64})$/)?.[1];
    const button =
      fingerprint && createButton("Trust this certificate", () => trustCertificate(fingerprint));
    return [h("p", { className: "failure" }, message), button];
  };
  /** @param {ImageBitmap} image */
  const renderImage = (image) => {
    const canvas = createCanvas("The camera's test image");
    drawImage(canvas, image);
    return h(
      "figure",
      {},
      canvas,
      h("figcaption", {}, `Connected: ${image.width}×${image.height} pixels.`),
    );
  };
  /** @returns {Promise<boolean>} whether the camera gave an image */
  const run = async () => {
    const testId = ++latestTestId;
    const { name, settings } = getCamera();
    const entries = CONNECTION_SETTINGS.map((key) => [key, settings[key] ?? undefined]);
    setChildren(output, createNote("Connecting… A stream can take 30 seconds."));
    const result = await fetchImage(
      "POST",
      `/v1/cameras/${name}/test`,
      Object.fromEntries(entries),
    ).catch((/** @type {Error} */ error) => error);
    if (testId === latestTestId)
      setChildren(output, result instanceof Error ? renderFailure(result) : renderImage(result));
    return !(result instanceof Error);
  };
  return { button: createButton("Test connection", run), output, run };
}
