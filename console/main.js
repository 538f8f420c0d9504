// Routes to the page that the URL fragment names: #/PAGE/ARGUMENT?PARAMETERS.
import { renderAlertsPage } from "./alerts.js";
import { renderCamerasPage } from "./cameras.js";
import { ApiError, getToken } from "./client.js";
import { renderDatasetsPage } from "./datasets.js";
import { getElement, setChildren, showError } from "./dom.js";
import { dispatchShortcut } from "./forms.js";
import { renderHomePage } from "./home.js";
import { renderJobsPage } from "./jobs.js";
import { renderMapPage } from "./map.js";
import { renderModelsPage } from "./models.js";
import { renderNotificationsPage } from "./notifications.js";
import { renderPredictPage } from "./predict.js";
import { renderReferencePage } from "./reference.js";
import { loadSession, renderSignIn, session, signOut } from "./session.js";
import { setPageTitle, startAlertMonitor } from "./title.js";

/** @type {Map<string, Page>} */
const PAGES = new Map(
  Object.entries({
    home: renderHomePage,
    alerts: renderAlertsPage,
    map: renderMapPage,
    cameras: renderCamerasPage,
    notifications: renderNotificationsPage,
    predict: renderPredictPage,
    datasets: renderDatasetsPage,
    jobs: renderJobsPage,
    models: renderModelsPage,
    api: renderReferencePage,
  }),
);
// The argument becomes part of request paths, so it is limited to the characters of names and ids.
const FRAGMENT_PATTERN = /^#\/(\w+)\/?(\w[\w.:,-]*)?(?:\?(.*))?$/;

const RETRY_MS = 5000;

const main = getElement("main");
let pageController = new AbortController();

/** @param {string} name of the current page */
function updateNavigation(name) {
  for (const link of document.querySelectorAll("a[data-role]")) {
    const isAllowed = session.isAdmin || link.getAttribute("data-role") === session.role;
    link.toggleAttribute("hidden", !isAllowed);
    link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
  }
  getElement("sign-out").hidden = !(session.role && getToken());
}

/** @param {Error} [unauthorizedError] shown if the server rejects the token */
async function showPage(unauthorizedError) {
  pageController.abort();
  pageController = new AbortController();
  const { signal } = pageController;
  const [, name = "home", argument = "", query = ""] = location.hash.match(FRAGMENT_PATTERN) ?? [];
  showError();
  /** @type {Child} */
  let content = null;
  try {
    if (!session.role) await loadSession();
    updateNavigation(name);
    startAlertMonitor(signal);
    const renderPage = PAGES.get(name) ?? renderHomePage;
    content = await renderPage(argument, signal, new URLSearchParams(query));
  } catch (error) {
    if (signal.aborted) return;
    const status = error instanceof ApiError ? error.status : 0;
    const needsToken = status === 401 || (status === 403 && !session.role);
    showError(needsToken ? unauthorizedError : error);
    // An unattended screen must recover when the server is back.
    if (status === 0 || status >= 500) setTimeout(() => signal.aborted || showPage(), RETRY_MS);
    if (needsToken) {
      session.role = "";
      content = renderSignIn(() => showPage(new Error("That token was not accepted.")));
    }
  }
  if (signal.aborted) return;
  setChildren(main, content);
  setPageTitle(main.querySelector("h1")?.textContent ?? "Error");
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", () => showPage());
addEventListener("keydown", dispatchShortcut);
addEventListener("unhandledrejection", (event) => showError(event.reason));
getElement("sign-out").onclick = signOut;
showPage();
