// Builds elements. Strings only ever become text nodes, so no name or label can become markup.

/** Tables with at least this many columns become a list of labeled fields on a phone. */
const MIN_STACKED_COLUMNS = 4;

/** @param {Child} child @returns {(Node | string)[]} */
function flattenChildren(child) {
  if (Array.isArray(child)) return child.flatMap(flattenChildren);
  if (child === null || child === undefined || child === false) return [];
  return [child instanceof Node ? child : String(child)];
}

/** @param {Element} parent @param {...Child} children */
export function setChildren(parent, ...children) {
  parent.replaceChildren(...flattenChildren(children));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  setChildren(element, children);
  return Object.assign(element, properties);
}

/** @param {Element} element @param {Record<string, string | number>} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
export function createSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  setChildren(element, children);
  return element;
}

/** @param {string} id of an element in index.html */
export function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Shows `error` until the next action; without it, hides the banner. @param {unknown} [error] */
export function showError(error) {
  const banner = getElement("problem");
  banner.hidden = !error;
  banner.textContent = error instanceof Error ? error.message : "";
}

/** @param {string} title @param {...Child} children */
export function createCard(title, ...children) {
  return h("section", { className: "card" }, title && h("h2", {}, title), children);
}

/** @param {string} className @param {...Child} children */
export function createGroup(className, ...children) {
  return h("div", { className }, children);
}

/** @param {...Child} children */
export function createNote(...children) {
  return h("p", { className: "muted" }, children);
}

/** @param {string} state */
export function createBadge(state) {
  return h("span", { className: `badge ${state}` }, state.replace("_", " "));
}

/** @param {string} page @param {string | number} argument @param {Child} [text] */
export function createLink(page, argument, text = argument) {
  return h("a", { href: `#/${page}/${argument}` }, text);
}

/** Omits the entries without a value. @param {[term: string, value: Child][]} entries */
export function createDefinitionList(entries) {
  const items = entries
    .filter(([, value]) => flattenChildren(value).length > 0)
    .map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]);
  return h("dl", {}, items);
}

/** @param {string[]} headings @param {Child[][]} rows @param {string} [emptyMessage] */
export function createTable(headings, rows, emptyMessage = "") {
  if (!rows.length) return createNote(emptyMessage);
  /** @param {Child} content @param {number} column */
  const createCell = (content, column) => {
    const cell = h("td", {}, content);
    if (headings[column]) cell.dataset.label = headings[column];
    return cell;
  };
  const headerCells = headings.map((heading) => h("th", { scope: "col" }, heading));
  const bodyRows = rows.map((row) => h("tr", {}, row.map(createCell)));
  const head = h("thead", {}, h("tr", {}, headerCells));
  const className = headings.length >= MIN_STACKED_COLUMNS ? "stacked" : "";
  return createGroup("scroll", h("table", { className }, head, h("tbody", {}, bodyRows)));
}
