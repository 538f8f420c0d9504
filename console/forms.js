// Buttons, keyboard shortcuts, fields and forms. A failed action shows in the error banner.
import { h, showError } from "./dom.js";

/** @param {HTMLButtonElement} button @param {() => unknown} action */
async function runAction(button, action) {
  if (button.ariaBusy) return;
  showError();
  // Unlike `disabled`, this keeps the keyboard focus on the button.
  button.ariaBusy = "true";
  await Promise.resolve().then(action).catch(showError);
  button.ariaBusy = null;
}

/** @param {string} text @param {() => unknown} action @param {string} [shortcut] a KeyboardEvent.key */
export function createButton(text, action, shortcut) {
  const button = h("button", { type: "button" }, text);
  button.ariaKeyShortcuts = shortcut ?? null;
  button.onclick = () => runAction(button, action);
  return button;
}

/**
 * @param {string} text
 * @param {boolean} isPressed
 * @param {(isPressed: boolean) => void} onChange
 * @param {string} [shortcut]
 */
export function createToggle(text, isPressed, onChange, shortcut) {
  const toggle = () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    onChange(button.ariaPressed === "true");
  };
  const button = createButton(text, toggle, shortcut);
  button.ariaPressed = String(isPressed);
  return button;
}

/** Clicks the button whose shortcut is the key, unless the user is typing. @param {KeyboardEvent} event */
export function dispatchShortcut(event) {
  const target = /** @type {Element} */ (event.target);
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = target.matches("input:not([type=range], [type=checkbox]), select, textarea");
  if (hasModifier || isTyping || event.repeat || event.defaultPrevented) return;
  const key = event.key.toLowerCase();
  const buttons = [...document.querySelectorAll("button")];
  const button = buttons.find(({ ariaKeyShortcuts }) => ariaKeyShortcuts?.toLowerCase() === key);
  if (!button) return;
  event.preventDefault();
  button.click();
}

/** @param {string} label @param {string} name @param {Record<string, string | boolean>} [properties] */
export function createField(label, name, properties = {}) {
  const input = h("input", { name, step: "any", autocomplete: "off", ...properties });
  return h("label", {}, label, input);
}

/** @param {string} label @param {string} name @param {string[]} values @param {string} [emptyLabel] */
export function createSelect(label, name, values, emptyLabel) {
  const options = values.map((value) => h("option", { value }, value));
  const emptyOption = emptyLabel && h("option", { value: "" }, emptyLabel);
  return h("label", {}, label, h("select", { name }, emptyOption, options));
}

/** @param {Element} parent */
function listInputs(parent) {
  return /** @type {NodeListOf<HTMLInputElement>} */ (parent.querySelectorAll("[name]"));
}

/** Returns the non-empty fields by name; number inputs are parsed. @param {Element} parent */
export function getFormValues(parent) {
  /** @type {Record<string, any>} */
  const values = {};
  for (const input of listInputs(parent)) {
    if (!input.value || (input.type === "checkbox" && !input.checked)) continue;
    const value = input.type === "number" ? Number(input.value) : input.value;
    values[input.name] = input.files?.[0] ?? value;
  }
  return values;
}

/** Empties the fields that `values` lacks. @param {Element} parent @param {Record<string, unknown>} values */
export function setFormValues(parent, values) {
  for (const input of listInputs(parent)) {
    if (input.type === "checkbox") input.checked = values[input.name] === input.value;
    else input.value = String(values[input.name] ?? "");
  }
}

/**
 * @param {string} submitLabel
 * @param {(values: Record<string, any>) => unknown} action
 * @param {...Child} fields
 */
export function createForm(submitLabel, action, ...fields) {
  const submit = h("button", { className: "primary" }, submitLabel);
  const form = h("form", { className: "row" }, fields, submit);
  form.onsubmit = (event) => {
    event.preventDefault();
    runAction(submit, () => action(getFormValues(form)));
  };
  return form;
}
