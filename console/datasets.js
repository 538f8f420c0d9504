// The list of datasets, and one version's statistics and samples.
import { buildQuery, formatReference, listAll, requestJson } from "./client.js";
import {
  createCard,
  createGroup,
  createLink,
  createNote,
  createTable,
  h,
  setChildren,
} from "./dom.js";
import {
  createButton,
  createField,
  createForm,
  createSelect,
  getFormValues,
  setFormValues,
} from "./forms.js";
import { createLazyImage } from "./images.js";
import { createSampleLink, renderSampleEditor } from "./sample_editor.js";

const SAMPLE_PAGE_SIZE = 20;
/** Each edit makes a version. An older one is reached by its URL. */
const MAX_LISTED_VERSIONS = 100;

/** @param {Record<string, any>} values */
async function uploadDataset({ name, archive }) {
  const dataset = await requestJson("PUT", `/v1/datasets/${encodeURIComponent(name)}`, archive);
  location.hash = `#/datasets/${formatReference(dataset)}`;
}

/** The last changed dataset comes first. @returns {Promise<Dataset[]>} */
export function listLatestDatasets() {
  return listAll("/v1/datasets", { latest: true, order: "newest" });
}

async function renderOverview() {
  const rows = (await listLatestDatasets()).map((dataset) => {
    const { name, version, images, format, classes, warning_count } = dataset;
    const link = createLink("datasets", `${name}:${version}`, name);
    return [link, version, images, format, classes.join(", "), warning_count];
  });
  const headings = ["Dataset", "Version", "Images", "Format", "Classes", "Warnings"];
  return [
    h("h1", {}, "Datasets"),
    createCard(
      "Add a dataset",
      createForm(
        "Upload",
        uploadDataset,
        createField("Name", "name", { required: true }),
        createField("Archive", "archive", { type: "file", required: true }),
      ),
      createNote(
        "A zip or tar with YOLO, VOC, COCO, Labelme or CVAT labels, PNG masks, or a directory for each class.",
      ),
    ),
    createCard("", createTable(headings, rows, "There are no datasets yet.")),
  ];
}

/** @param {Dataset} dataset @param {Sample} sample */
function renderSampleTile(dataset, { number, name, split }) {
  const reference = formatReference(dataset);
  const image = createLazyImage(name);
  image.setSource({ path: `/v1/datasets/${reference}/samples/${number}/render` });
  image.element.append(h("figcaption", {}, `${name} (${split})`));
  return createSampleLink(reference, number, image.element);
}

/** @param {Dataset} dataset */
async function renderSampleBrowser(dataset) {
  const path = `/v1/datasets/${formatReference(dataset)}/samples`;
  const gallery = createGroup("gallery");
  const filter = createSelect("Split", "split", Object.keys(dataset.splits), "All");
  /** @type {string | null} */
  let cursor = null;
  const loadPage = async () => {
    const query = buildQuery({ ...getFormValues(filter), limit: SAMPLE_PAGE_SIZE, cursor });
    /** @type {ListPage<Sample>} */
    const page = await requestJson("GET", path + query);
    if (!cursor) setChildren(gallery);
    gallery.append(...page.items.map((sample) => renderSampleTile(dataset, sample)));
    cursor = page.next;
    moreButton.hidden = !cursor;
  };
  const moreButton = createButton("Show more", loadPage);
  filter.onchange = () => {
    cursor = null;
    loadPage();
  };
  await loadPage();
  return createCard(
    "Samples; select one to edit its labels",
    createGroup("row", filter),
    gallery,
    createGroup("row", moreButton),
  );
}

/** @param {Dataset} dataset */
async function renderVersionSelector({ name, version }) {
  const query = buildQuery({ name, order: "newest", limit: MAX_LISTED_VERSIONS });
  /** @type {ListPage<Dataset>} */
  const { items } = await requestJson("GET", `/v1/datasets${query}`);
  const versions = new Set([...items.map((item) => item.version), version]);
  const selector = createSelect("Version", "version", [...versions].map(String));
  setFormValues(selector, { version });
  selector.onchange = () => {
    location.hash = `#/datasets/${name}:${getFormValues(selector).version}`;
  };
  return versions.size > 1 && createGroup("row", selector);
}

/** @type {Page} */
export async function renderDatasetsPage(reference, _, parameters) {
  if (!reference) return renderOverview();
  /** @type {Dataset} */
  const dataset = await requestJson("GET", `/v1/datasets/${reference}`);
  if (parameters.has("sample"))
    return renderSampleEditor(dataset, Number(parameters.get("sample")));
  const counts = Object.entries(dataset.splits).map(
    ([split, { images, boxes, masks, negatives }]) => [split, images, boxes, masks, negatives],
  );
  const warnings = dataset.warnings.map(({ file, line, message }) => [file, line, message]);
  return [
    h("h1", {}, formatReference(dataset)),
    createCard(
      "",
      await renderVersionSelector(dataset),
      createTable(["Split", "Images", "Boxes", "Masks", "Negatives"], counts),
      createNote(
        `${dataset.format}; classes: ${dataset.classes.join(", ") || "none"}. `,
        createLink("jobs", "", "Train on it"),
      ),
      warnings.length > 0 &&
        h(
          "details",
          {},
          h("summary", {}, `${dataset.warning_count} warnings`),
          createTable(["File", "Line", "Warning"], warnings),
        ),
    ),
    await renderSampleBrowser(dataset),
  ];
}
