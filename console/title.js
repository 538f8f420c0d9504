// The tab's title. On every page, it announces open alerts that have no verdict.
import { listAll } from "./client.js";
import { getElement } from "./dom.js";
import { startPolling } from "./live.js";

const POLL_SECONDS = 3;
let pageTitle = "";
let announcement = "";

function updateTitle() {
  document.title = [announcement, pageTitle, "firetower"].filter(Boolean).join(" · ");
}

/** @param {string} title */
export function setPageTitle(title) {
  pageTitle = title;
  updateTitle();
}

/** Returns null if the server cannot be reached, which must not look like "no alerts". */
function fetchUnjudgedAlerts() {
  return listAll("/v1/alerts", { state: "open", judged: false, order: "newest" }).catch(() => null);
}

/** @param {Alert[] | null} alerts newest first */
function announceAlerts(alerts) {
  if (!alerts) announcement = "Offline";
  else if (!alerts.length) announcement = "";
  else announcement = `(${alerts.length}) ${alerts[0].label} at ${alerts[0].camera}`;
  getElement("alert-count").textContent = alerts?.length ? String(alerts.length) : "";
  updateTitle();
}

/** @param {AbortSignal} signal */
export function startAlertMonitor(signal) {
  return startPolling(signal, fetchUnjudgedAlerts, announceAlerts, POLL_SECONDS);
}
