// Adds, moves and removes sections, and keeps translations beside their base texts. The server draws and checks them.

import { ask, changed, typedInto } from "./editor.js";
import { uploadPicture } from "./pictures.js";

const editor = document.getElementById("sections");
const form = editor.closest("form");
const list = editor.querySelector(".section-list");
const sections = () => [...list.querySelectorAll(".section:not([disabled])")];

function renumber() {
  const all = sections();
  all.forEach((section, place) => {
    section.querySelector("[name$='-place']").value = place;
    // Not `disabled`, which would take the focus from a button that has just moved its section to the end.
    section.querySelector("[data-do=up]").ariaDisabled = place === 0;
    section.querySelector("[data-do=down]").ariaDisabled = place === all.length - 1;
  });
  editor.querySelector(".palette").disabled = all.length >= Number(editor.dataset.most);
}

function rearranged() {
  renumber();
  changed(form);
}

function add(kind) {
  const numbers = [...list.querySelectorAll("[name$='-kind']")].map(({ name }) => Number(name.split("-")[1]));
  const blank = document.getElementById(`new-${kind}`).innerHTML;
  list.insertAdjacentHTML("beforeend", blank.replaceAll("sections-new-", `sections-${Math.max(-1, ...numbers) + 1}-`));
  const section = list.lastElementChild;
  // A removed section's id is not used again, or its translations would come to the new one.
  const taken = new Set([...form.querySelectorAll("[name$='-key']")].map(({ value }) => value.split(".")[0]));
  let id = kind;
  for (let number = 2; taken.has(id); number++) id = `${kind}-${number}`;
  section.querySelector("[name$='-key']").value = id;
  section.querySelector(".field :is(input, textarea, select), summary").focus();
  rearranged();
}

function move(section, step) {
  const all = sections();
  const place = all.indexOf(section) + step;
  if (!all[place]) return;
  all[place][step < 0 ? "before" : "after"](section);
  section.querySelector(`[data-do=${step < 0 ? "up" : "down"}]`).focus();
  editor.querySelector("[role=status]").textContent = editor.dataset.moved.replace("{place}", place + 1).replace("{count}", all.length);
  rearranged();
}

// It stays in the page, so that it can come back. A disabled fieldset is not posted.
function remove(section) {
  const note = document.getElementById("removed").content.firstElementChild.cloneNode(true);
  section.disabled = section.hidden = true;
  section.before(note);
  note.querySelector("button").addEventListener("click", () => {
    if (editor.querySelector(".palette").disabled) return;
    section.disabled = section.hidden = false;
    note.replaceWith(section);
    section.querySelector("[data-do=remove]").focus();
    rearranged();
  });
  note.querySelector("button").focus();
  rearranged();
}

editor.addEventListener("click", ({ target }) => {
  const { add: kind, do: action } = target.closest("button")?.dataset ?? {};
  if (kind) add(kind);
  else if (action === "remove") remove(target.closest(".section"));
  else if (action) move(target.closest(".section"), action === "up" ? -1 : 1);
});

let dragged;
const unmark = () => list.querySelector("[data-drop]")?.removeAttribute("data-drop");
list.addEventListener("dragstart", ({ target, dataTransfer }) => {
  dragged = target.matches?.(".section-name") && target.closest(".section");
  if (dragged) dataTransfer.setData("application/x-section", "");
});
list.addEventListener("dragover", (event) => {
  if (!dragged) return;
  event.preventDefault();
  const section = event.target.closest(".section");
  if (!section) return;
  unmark();
  const { top, height } = section.getBoundingClientRect();
  if (section !== dragged) section.dataset.drop = event.clientY < top + height / 2 ? "before" : "after";
});
list.addEventListener("drop", (event) => {
  const section = dragged && list.querySelector("[data-drop]");
  if (!section) return;
  event.preventDefault();
  section[section.dataset.drop](dragged);
  rearranged();
});
list.addEventListener("dragend", () => {
  dragged = null;
  unmark();
});

function upload(input) {
  const roots = [list, document.getElementById("new-picture").content];
  uploadPicture(input, editor.dataset, roots.flatMap((root) => [...root.querySelectorAll("select[name$='-picture']")]));
}

list.addEventListener("change", ({ target }) => {
  if (target.files?.length) upload(target);
  else if (target.matches("select")) document.getElementById(`${target.id}-notes`).replaceChildren();
});

// The base text cannot change while a variant is open, so its texts are fetched on opening.
let isBaseChanged = false;
form.querySelector(".version").addEventListener("input", () => (isBaseChanged = true));
editor.addEventListener("click", () => (isBaseChanged = true));
list.addEventListener("drop", () => (isBaseChanged = true));
for (const version of form.querySelectorAll(".version:has([data-translations])")) {
  version.addEventListener("toggle", async () => {
    const rows = version.querySelector("[data-translations]");
    if (!version.open || !isBaseChanged) return;
    rows.inert = true; // the answer replaces them, so what is typed in the meantime would be lost
    const body = typedInto(form);
    body.set("opened", version.dataset.place);
    const [next] = (await ask(rows.dataset.translations, body)) ?? [];
    if (next) rows.replaceChildren(...next.childNodes);
    rows.inert = false;
  });
}

// A translation is up to date once it has been edited or confirmed.
function confirmText(row) {
  row.querySelector("[name$='-origin']").value = row.dataset.origin;
}

form.addEventListener("input", ({ target }) => target.closest(".translation") && confirmText(target.closest(".translation")));
form.addEventListener("click", ({ target }) => {
  const text = target.matches("[data-confirm-text]") && target.closest(".translation").querySelector("textarea");
  if (!text) return;
  text.focus();
  changed(text);
});

// The desktop's width does not fit beside the editor, so the preview is scaled down.
const DESKTOP = 640;
const side = form.querySelector(".workbench-side");
function showAt(width) {
  side.dataset.width = width;
  for (const button of side.querySelectorAll("[data-show-at]")) button.ariaPressed = button.dataset.showAt === width;
}
new ResizeObserver(() => side.style.setProperty("--fit", Math.min(1, (side.clientWidth - 2) / DESKTOP))).observe(side);
side.addEventListener("click", ({ target }) => target.closest("[data-show-at]") && showAt(target.closest("[data-show-at]").dataset.showAt));
showAt(innerWidth < DESKTOP ? "phone" : "desktop");
renumber();
