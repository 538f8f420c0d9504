// Requests to the server, with the stored bearer token.

/** A connection that hangs must fail, or a page would show old data as if it were current. */
const GET_TIMEOUT_MS = 60_000;
export const MAX_PAGE_SIZE = 1000;

export class ApiError extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function getToken() {
  return sessionStorage.getItem("token") ?? localStorage.getItem("token");
}

/** Stores `token` for this tab only. @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/** Keeps this tab's token for other tabs and later visits. */
export function persistToken() {
  localStorage.setItem("token", getToken() ?? "");
}

export function clearToken() {
  sessionStorage.removeItem("token");
  localStorage.removeItem("token");
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body] sent as JSON unless it is a Blob
 */
async function sendRequest(method, path, body) {
  const token = getToken();
  const response = await fetch(`.${path}`, {
    method,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body instanceof Blob ? body : JSON.stringify(body),
    // A snapshot has Last-Modified, from which a browser would guess that it stays fresh.
    cache: path.startsWith("/v1/files/") ? "default" : "no-store",
    signal: method === "GET" ? AbortSignal.timeout(GET_TIMEOUT_MS) : null,
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `HTTP ${response.status}` }));
  throw new ApiError(response.status, problem.detail);
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function requestJson(method, path, body) {
  const response = await sendRequest(method, path, body);
  return response.status === 204 ? null : response.json();
}

/** Omits null, undefined and empty values. @param {Record<string, unknown>} values */
export function buildQuery(values) {
  const entries = Object.entries(values).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(entries.map(([name, value]) => [name, String(value)]));
  return entries.length ? `?${query}` : "";
}

/**
 * Returns the items of every page of a list.
 * @param {string} path
 * @param {Record<string, unknown>} [parameters]
 * @returns {Promise<any[]>}
 */
export async function listAll(path, parameters = {}) {
  const items = [];
  let cursor = null;
  do {
    /** @type {ListPage<any>} */
    const page = await requestJson(
      "GET",
      path + buildQuery({ ...parameters, limit: MAX_PAGE_SIZE, cursor }),
    );
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/**
 * A camera's snapshot also has its capture `time`, which is null for other images.
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<TimedImage>}
 */
export async function fetchImage(method, path, body) {
  const response = await sendRequest(method, path, body);
  const lastModified = response.headers.get("Last-Modified");
  const time = lastModified && new Date(lastModified).toISOString();
  return Object.assign(await createImageBitmap(await response.blob()), { time });
}

/** @param {{name: string, version: number}} item */
export function formatReference(item) {
  return `${item.name}:${item.version}`;
}
