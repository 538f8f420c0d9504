// Keeps parts of a page current by polling the server.
import { buildQuery, MAX_PAGE_SIZE, requestJson } from "./client.js";
import { getElement, h, setChildren } from "./dom.js";
import { formatDuration, formatTime } from "./format.js";
import { createButton } from "./forms.js";

/** The message of each poll that is failing. The banner shows until all of them recover. */
const pollErrors = new Map();

/** @param {object} poll @param {string} [message] */
function setPollError(poll, message) {
  if (message) pollErrors.set(poll, message);
  else pollErrors.delete(poll);
  const [firstMessage] = pollErrors.values();
  const banner = getElement("stale");
  banner.hidden = !firstMessage;
  banner.textContent = firstMessage ? `This page is out of date: ${firstMessage}` : "";
}

/**
 * Calls `update` with the result of `load`, now and then every `intervalSeconds` until `signal`
 * aborts. Unchanged data and responses that arrive out of order are skipped.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => void} update
 * @param {number} intervalSeconds
 * @returns {Promise<() => Promise<void>>} a function that refreshes immediately
 */
export async function startPolling(signal, load, update, intervalSeconds) {
  let [requestCount, appliedRequest, appliedJson] = [0, 0, ""];
  const refresh = async () => {
    const request = ++requestCount;
    const data = await load();
    if (request < appliedRequest || signal.aborted) return;
    const json = JSON.stringify(data);
    if (json !== appliedJson) update(data);
    [appliedRequest, appliedJson] = [request, json];
  };
  const poll = async () => {
    if (signal.aborted) return;
    const error = await refresh().catch((error) => error);
    if (!signal.aborted) setPollError(poll, error?.message);
    setTimeout(poll, intervalSeconds * 1000);
  };
  await refresh();
  signal.addEventListener("abort", () => setPollError(poll));
  setTimeout(poll, intervalSeconds * 1000);
  return refresh;
}

/**
 * Renders the result of `load` again whenever it changes.
 * @template Data
 * @param {AbortSignal} signal
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child} render
 */
export async function createLiveView(signal, load, render, intervalSeconds = 2) {
  const element = h("div");
  const update = (/** @type {Data} */ data) => setChildren(element, render(data));
  return { element, refresh: await startPolling(signal, load, update, intervalSeconds) };
}

/**
 * Polls the newest `pageSize` items of a list. Each click of `moreButton` adds as many older ones.
 * @template Item
 * @param {AbortSignal} signal
 * @param {{path: string, pageSize: number, intervalSeconds: number, getFilters?: () => object}} options
 * @param {(items: Item[]) => void} update
 */
export async function startPollingNewest(signal, options, update) {
  const { path, pageSize, intervalSeconds, getFilters } = options;
  let limit = pageSize;
  const moreButton = createButton("Show more", () => {
    limit = Math.min(limit + pageSize, MAX_PAGE_SIZE);
    return refresh();
  });
  const load = () =>
    requestJson("GET", path + buildQuery({ ...getFilters?.(), limit, order: "newest" }));
  /** @param {ListPage<Item>} page */
  const updatePage = ({ items, next }) => {
    update(items);
    moreButton.hidden = !next || limit === MAX_PAGE_SIZE;
  };
  const refresh = await startPolling(signal, load, updatePage, intervalSeconds);
  return { moreButton, refresh };
}

/**
 * A list whose items keep their elements across updates, so images and focus stay in place.
 * @template Item
 * @param {Element} element the list's container
 * @param {(item: Item) => string | number} getKey
 * @param {(item: Item) => {element: Element, update: (item: Item) => void}} createView
 */
export function createKeyedList(element, getKey, createView) {
  /** @type {Map<string | number, ReturnType<typeof createView> & {json?: string}>} */
  const views = new Map();
  /** @param {Item[]} items */
  const update = (items) => {
    const keys = new Set(items.map(getKey));
    for (const [key, view] of views) {
      if (keys.has(key)) continue;
      view.element.remove();
      views.delete(key);
    }
    // Indexing `children` after each insertion would take quadratic time.
    let current = element.firstElementChild;
    for (const item of items) {
      const view = views.get(getKey(item)) ?? { ...createView(item), json: "" };
      const json = JSON.stringify(item);
      if (view.json !== json) view.update(item);
      views.set(getKey(item), Object.assign(view, { json }));
      if (current === view.element) current = current.nextElementSibling;
      else element.insertBefore(view.element, current);
    }
  };
  return { element, update };
}

/** @param {HTMLTimeElement} element */
function updateAge(element) {
  const seconds = Math.max(0, (Date.now() - Date.parse(element.dateTime)) / 1000);
  const text = `${formatDuration(seconds)} ago`;
  // Even the same text would make the browser lay out the page again.
  if (element.textContent !== text) element.textContent = text;
}

/** Returns an element such as "3 min ago", which stays current. @param {string} time */
export function createAge(time) {
  const element = h("time", { dateTime: time, title: formatTime(time) });
  updateAge(element);
  return element;
}

setInterval(() => document.querySelectorAll("time").forEach(updateAge), 1000);
