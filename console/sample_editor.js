// Edits one sample's boxes, label and split, or removes it. Each save makes a new dataset version.
import { createBoxCanvas } from "./box_canvas.js";
import { buildQuery, fetchImage, formatReference, requestJson } from "./client.js";
import { createCard, createGroup, createLink, createNote, h, setChildren } from "./dom.js";
import {
  createButton,
  createField,
  createForm,
  createSelect,
  getFormValues,
  setFormValues,
} from "./forms.js";
import { normalizeBox, scaleBox } from "./images.js";

const SPLITS = ["train", "val", "test"];

/** @param {string} reference of a dataset @param {number} number of a sample @param {Child} content */
export function createSampleLink(reference, number, content) {
  return createLink("datasets", reference + buildQuery({ sample: number }), content);
}

/** A text field that suggests the dataset's classes. @param {string} label @param {string} name @param {string} value */
function createClassField(label, name, value) {
  const field = createField(label, name, { value, autocapitalize: "off" });
  field.querySelector("input")?.setAttribute("list", "classes");
  return field;
}

/** @param {Sample} sample @param {ImageBitmap} image @param {string} defaultLabel for the first new box */
function createBoxEditor(sample, image, defaultLabel) {
  /** In pixels. Null means unknown, which differs from none. */
  let boxes = structuredClone(sample.boxes);
  const rows = h("div");
  const canvas = createBoxCanvas("The sample with its boxes", (index, fractions) => {
    const current = boxes?.[index] ?? { label: boxes?.at(-1)?.label ?? defaultLabel };
    const box = scaleBox(fractions, sample.width, sample.height);
    setBoxes((boxes ?? []).toSpliced(index, 1, { ...current, box }));
  });
  const draw = () =>
    canvas.update(
      image,
      (boxes ?? []).map(({ box, label }) => ({ box: normalizeBox(box, sample), caption: label })),
    );
  /** @param {LabeledBox} item @param {number} index */
  const renderRow = (item, index) => {
    const field = createClassField(`Class of box ${index + 1}`, "class", item.label);
    field.oninput = () => {
      item.label = getFormValues(field).class ?? "";
      draw();
    };
    return createGroup(
      "row",
      field,
      createButton("Remove box", () => setBoxes((boxes ?? []).toSpliced(index, 1))),
    );
  };
  /** @param {LabeledBox[] | null} newBoxes */
  const setBoxes = (newBoxes) => {
    boxes = newBoxes;
    const unknownNote = [
      createNote("Its boxes are unknown."),
      createButton("Mark as empty", () => setBoxes([])),
    ];
    setChildren(rows, boxes?.map(renderRow) ?? unknownNote);
    draw();
  };
  setBoxes(boxes);
  return { canvas: canvas.element, rows, getBoxes: () => boxes };
}

/** @param {Dataset} dataset @param {number} number */
export async function renderSampleEditor(dataset, number) {
  const reference = formatReference(dataset);
  const path = `/v1/datasets/${reference}/samples/${number}`;
  /** @type {Sample} */
  const sample = await requestJson("GET", path);
  const image = await fetchImage("GET", `/v1/files/${sample.image}`);
  const editor = createBoxEditor(sample, image, dataset.located_classes[0] ?? "smoke");
  /** @param {Record<string, any>} values */
  const save = async ({ label = null, split }) => {
    const saved = await requestJson("PATCH", path, { label, split, boxes: editor.getBoxes() });
    location.hash = `#/datasets/${formatReference(saved)}${buildQuery({ sample: number })}`;
  };
  const remove = async () => {
    if (!confirm(`Remove ${sample.name} from the next version of ${dataset.name}?`)) return;
    location.hash = `#/datasets/${formatReference(await requestJson("DELETE", path))}`;
  };
  const form = createForm(
    "Save as a new version",
    save,
    createClassField("Class of the whole image", "label", ""),
    createSelect("Split", "split", SPLITS),
  );
  setFormValues(form, { ...sample });
  form.append(createButton("Remove sample", remove));
  const suggestions = h(
    "datalist",
    { id: "classes" },
    dataset.classes.map((value) => h("option", { value })),
  );
  return [
    h("h1", {}, createLink("datasets", reference), `: ${sample.name}`),
    sample.labeled_by && createNote(`Model-labelled by ${sample.labeled_by}.`),
    createGroup(
      "with-sidebar",
      createCard(
        "",
        editor.canvas,
        createNote("Drag to draw a box, or drag a corner to resize one."),
      ),
      createCard("Labels", editor.rows, form, suggestions),
    ),
  ];
}
