// Records an alert's verdict, with undo, and moves on to the next unjudged alert.
import { buildQuery, requestJson } from "./client.js";
import { createGroup, h } from "./dom.js";
import { createButton, createField, getFormValues } from "./forms.js";
import { session } from "./session.js";

const VERDICTS = [
  { verdict: "fire", text: "Fire", shortcut: "1" },
  { verdict: "other_smoke", text: "Other smoke", shortcut: "2" },
  { verdict: "false_alarm", text: "False alarm", shortcut: "3" },
];
const DATASET_KEY = "verdict-dataset";

/** Goes to the next older unjudged alert, wrapping around to the newest. @param {string} id */
async function goToNextUnjudged(id) {
  /** @param {string | null} cursor @returns {Promise<Alert | undefined>} */
  const findNext = async (cursor) => {
    const query = buildQuery({ judged: false, order: "newest", limit: 2, cursor });
    /** @type {ListPage<Alert>} */
    const page = await requestJson("GET", `/v1/alerts${query}`);
    return page.items.find((alert) => alert.id !== Number(id));
  };
  // A cursor is an alert's id.
  const next = (await findNext(id)) ?? (await findNext(null));
  location.hash = next ? `#/alerts/${next.id}` : "#/alerts?judged=false";
}

/** The tab remembers the name, so that a series of alerts goes to one dataset. */
function createDatasetField() {
  const field = createField("Add judged frames to the dataset", "dataset", {
    placeholder: "None",
    value: sessionStorage.getItem(DATASET_KEY) ?? "",
  });
  field.oninput = () => sessionStorage.setItem(DATASET_KEY, getFormValues(field).dataset ?? "");
  return field;
}

/** @param {string} id @param {() => Promise<void>} refresh must lead to a call of `update` */
export function createVerdictPanel(id, refresh) {
  const path = `/v1/alerts/${id}`;
  const datasetField = session.isAdmin && createDatasetField();
  /** @type {string | null} */
  let currentVerdict = null;
  /** @type {(string | null)[]} */
  const undoStack = [];

  // Keys can be pressed faster than the server responds, and the last one must win.
  let queue = Promise.resolve();
  /** @param {() => Promise<unknown>} action */
  const enqueue = (action) => {
    const result = queue.then(action).then(refresh);
    queue = result.catch(() => {});
    return result;
  };
  /** @param {string | null} verdict */
  const saveVerdict = (verdict) => {
    if (!verdict) return requestJson("DELETE", `${path}/verdict`);
    const options = datasetField ? getFormValues(datasetField) : {};
    return requestJson("POST", `${path}/verdict`, { verdict, ...options });
  };
  /** @param {string} verdict */
  const judge = async (verdict) => {
    const previous = currentVerdict;
    await saveVerdict(verdict);
    if (previous !== verdict) undoStack.push(previous);
  };
  const undo = async () => {
    await saveVerdict(undoStack.at(-1) ?? null);
    undoStack.pop();
  };
  const close = async () => {
    if (confirm("Close this alert? Smoke that is still visible will open a new one.")) {
      await enqueue(() => requestJson("POST", `${path}/close`));
    }
  };

  const verdictButtons = VERDICTS.map(({ verdict, text, shortcut }) =>
    createButton(text, () => enqueue(() => judge(verdict)), shortcut),
  );
  const undoButton = createButton("Undo", () => enqueue(undo), "U");
  const nextButton = createButton(
    "Next unjudged",
    () => queue.then(() => goToNextUnjudged(id)),
    "N",
  );
  const closeButton = createButton("Close alert", close);
  /** @param {Alert} alert */
  const update = (alert) => {
    currentVerdict = alert.verdict;
    VERDICTS.forEach(({ verdict }, index) => {
      verdictButtons[index].ariaPressed = String(verdict === alert.verdict);
    });
    undoButton.disabled = !alert.verdict;
    closeButton.hidden = alert.state !== "open";
  };
  const element = h(
    "div",
    {},
    createGroup("row verdicts", verdictButtons),
    createGroup("row", undoButton, nextButton, closeButton),
    datasetField && createGroup("row", datasetField),
  );
  return { element, update };
}
