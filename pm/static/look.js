// The store's form: its logo and its colours.

import { changed } from "./editor.js";
import { uploadPicture } from "./pictures.js";

// A picker cannot be empty, so the text field stays the one that is saved.
function addPicker(field) {
  const picker = Object.assign(document.createElement("input"), { type: "color", ariaLabel: field.dataset.picker });
  const follow = () => {
    const colour = (field.value.trim() || field.placeholder).replace(/^#(.)(.)(.)$/, "#$1$1$2$2$3$3");
    if (/^#[0-9a-f]{6}$/i.test(colour)) picker.value = colour;
  };
  const pair = Object.assign(document.createElement("div"), { className: "colour-field" });
  field.replaceWith(pair);
  pair.append(picker, field);
  follow();
  field.addEventListener("input", follow);
  picker.addEventListener("input", () => {
    field.value = picker.value;
    changed(field);
  });
}

document.querySelectorAll("[data-picker]").forEach(addPicker);
document.getElementById("logo_upload").addEventListener("change", ({ target }) => target.files.length && uploadPicture(target, target.form.dataset));
