// The API's reference, from its OpenAPI document.
import { requestJson } from "./client.js";
import { createBadge, createCard, createNote, createTable, h } from "./dom.js";

/** Renders text between backticks as code. */
const renderInlineCode = (text = "") =>
  text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

/** @type {Page} */
export async function renderReferencePage() {
  const spec = await requestJson("GET", "/openapi.json");
  /** @param {any} node @returns {any} */
  const resolve = (node) => {
    const reference = node?.$ref ?? node?.allOf?.[0].$ref;
    if (!reference) return node;
    const [, section, kind, name] = reference.split("/");
    return {
      ...resolve(spec[section][kind][name]),
      ...(node.description && { description: node.description }),
    };
  };
  /** @param {any} schema @returns {string} */
  const formatType = (schema) =>
    schema.enum?.join(" | ") ??
    (schema.items ? `list of ${formatType(resolve(schema.items))}` : schema.type);
  /** @param {string} name @param {any} schema @param {string} [description] */
  const row = (name, schema, description) => [
    h("code", {}, name),
    formatType(schema),
    renderInlineCode(description ?? schema.description),
  ];

  /** @param {string} title @param {any} message */
  const body = (title, message) => {
    const schema = resolve(
      Object.entries(message.content ?? {}).find(([type]) => type.endsWith("json"))?.[1].schema,
    );
    const fields = Object.entries(schema?.properties ?? {}).map(([name, field]) =>
      row(name, resolve(field)),
    );
    return [
      h(
        "p",
        {},
        h("strong", {}, title),
        " ",
        renderInlineCode(message.description),
        " ",
        h("code", {}, Object.keys(message.content ?? {}).join(", ")),
      ),
      fields.length > 0 && createTable(["Field", "Type", ""], fields),
      schema?.example && h("pre", { tabIndex: 0 }, JSON.stringify(schema.example, null, 2)),
    ];
  };
  /** @param {any} operation */
  const renderOperation = ({
    method,
    path,
    summary,
    description,
    parameters,
    requestBody,
    responses,
  }) => {
    const element = h(
      "details",
      {},
      h("summary", {}, createBadge(method.toUpperCase()), " ", h("code", {}, path), ` ${summary}`),
    );
    const renderDetails = () =>
      h(
        "div",
        {},
        description && createNote(renderInlineCode(description)),
        parameters.length > 0 &&
          createTable(
            ["Parameter", "Type", ""],
            parameters.map((/** @type {any} */ p) => row(p.name, resolve(p.schema), p.description)),
          ),
        requestBody && body("Body", resolve(requestBody)),
        Object.entries(responses).map(
          ([status, response]) => status !== "default" && body(status, resolve(response)),
        ),
      );
    element.addEventListener("toggle", () => element.append(renderDetails()), { once: true });
    return element;
  };

  const operations = Object.entries(spec.paths).flatMap(
    ([path, { parameters: shared = [], ...methods }]) =>
      Object.entries(methods).map(([method, operation]) => ({
        ...operation,
        method,
        path,
        parameters: [...shared, ...(operation.parameters ?? [])].map(resolve),
      })),
  );
  return [
    h("h1", {}, "API"),
    createNote(spec.info.description, " Generate a client from /openapi.json."),
    spec.tags.map((/** @type {{name: string}} */ tag) =>
      createCard(
        tag.name,
        operations.filter((o) => o.tags.includes(tag.name)).map(renderOperation),
      ),
    ),
    createCard("errors", body("Any other status", spec.components.responses.Problem)),
  ];
}
