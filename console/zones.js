// Edits a camera's ignore zones on its snapshot, by dragging or by typing.
import { createBoxCanvas } from "./box_canvas.js";
import { createTable, h, setChildren } from "./dom.js";
import { formatPercent } from "./format.js";
import { createButton, createField, createForm } from "./forms.js";
import { scaleBox } from "./images.js";

const SIDES = /** @type {const} */ ([
  ["x_min", "Left"],
  ["y_min", "Top"],
  ["x_max", "Right"],
  ["y_max", "Bottom"],
]);

/** `save` must lead to a call of `update` with the saved zones. @param {(zones: Box[]) => Promise<void>} save */
export function createZoneEditor(save) {
  /** @type {Box[]} */
  let zones = [];
  const canvas = createBoxCanvas("The camera's view with its ignore zones", (index, zone) =>
    save(zones.toSpliced(index, 1, zone)),
  );
  const table = h("div");
  const fields = SIDES.map(([name, label]) =>
    createField(`${label}, %`, name, { type: "number", min: "0", max: "100", required: true }),
  );
  /** @param {Record<string, any>} percentages */
  const addZone = (percentages) =>
    save([...zones, scaleBox(/** @type {Box} */ (percentages), 0.01, 0.01)]);

  /** @param {ImageBitmap | null} image @param {Box[]} savedZones */
  const update = (image, savedZones) => {
    zones = savedZones;
    canvas.update(
      image,
      zones.map((box) => ({ box, caption: "ignored" })),
    );
    const rows = zones.map((zone, index) => [
      ...SIDES.map(([name]) => formatPercent(zone[name])),
      createButton("Remove", () => save(zones.toSpliced(index, 1))),
    ]);
    const headings = [...SIDES.map(([, label]) => label), ""];
    setChildren(
      table,
      createTable(headings, rows, "Drag over a chimney, a road or a roof to ignore it."),
    );
  };
  const form = h(
    "details",
    {},
    h("summary", {}, "Type a zone"),
    createForm("Add zone", addZone, fields),
  );
  return { element: h("div", {}, canvas.element, table, form), update };
}
