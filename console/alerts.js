// The list of alerts, with its filters in the URL.
import { renderAlertPage } from "./alert.js";
import { buildQuery, listAll } from "./client.js";
import { createBadge, createCard, createGroup, createNote, h, setChildren } from "./dom.js";
import { formatBearing } from "./format.js";
import { createField, createSelect, getFormValues, setFormValues } from "./forms.js";
import { computeZoomRegion, createLazyImage, drawBox, normalizeBox } from "./images.js";
import { createAge, createKeyedList, startPollingNewest } from "./live.js";

const PAGE_SIZE = 24;
const POLL_SECONDS = 5;

/** @param {Alert} alert */
function createAlertTile({ id }) {
  const image = createLazyImage(`The latest evidence of alert ${id}, zoomed`);
  const caption = h("div");
  const element = h("a", { className: "tile", href: `#/alerts/${id}` }, image.element, caption);
  /** @param {Alert} alert */
  const update = (alert) => {
    const frame = alert.evidence.at(-1);
    if (frame) {
      const box = normalizeBox(frame.box, frame);
      const region = computeZoomRegion(box);
      const decorate = (/** @type {CanvasRenderingContext2D} */ context) =>
        drawBox(context, box, { region });
      image.setSource({ path: `/v1/files/${frame.image}`, region, decorate });
    }
    element.classList.toggle("urgent", alert.state === "open" && !alert.verdict);
    const bearing = alert.bearing !== null && `, ${formatBearing(alert.bearing)}`;
    setChildren(
      caption,
      createGroup(
        "tile-title",
        h("strong", {}, `${alert.label} at ${alert.camera}`),
        createBadge(alert.state),
        alert.verdict && createBadge(alert.verdict),
      ),
      createNote(`Alert ${id}, `, createAge(alert.opened_at), bearing),
    );
  };
  return { element, update };
}

export function createAlertList() {
  return createKeyedList(createGroup("tiles"), (alert) => alert.id, createAlertTile);
}

/** @type {Page} */
export async function renderAlertsPage(id, signal, parameters) {
  if (id) return renderAlertPage(id, signal);
  // A deleted camera's alerts remain, so the URL may name a camera that is not listed.
  const cameraNames = (await listAll("/v1/cameras")).map((camera) => camera.name);
  const cameraOptions = new Set([...cameraNames, ...parameters.getAll("camera")]);
  const filters = createGroup(
    "row",
    createSelect("Camera", "camera", [...cameraOptions].sort(), "All"),
    createSelect("State", "state", ["open", "closed"], "All"),
    createField("Only unjudged", "judged", { type: "checkbox", value: "false" }),
  );
  setFormValues(filters, Object.fromEntries(parameters));

  const list = createAlertList();
  const emptyMessage = createNote("No alerts match.");
  /** @param {Alert[]} alerts */
  const update = (alerts) => {
    list.update(alerts);
    emptyMessage.hidden = alerts.length > 0;
  };
  const { moreButton, refresh } = await startPollingNewest(
    signal,
    {
      path: "/v1/alerts",
      pageSize: PAGE_SIZE,
      intervalSeconds: POLL_SECONDS,
      getFilters: () => getFormValues(filters),
    },
    update,
  );
  filters.onchange = () => {
    history.replaceState(null, "", `#/alerts${buildQuery(getFormValues(filters))}`);
    refresh();
  };
  return [h("h1", {}, "Alerts"), createCard("", filters), emptyMessage, list.element, moreButton];
}
