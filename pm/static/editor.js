// The rule form, and the editor of templates and blocks. Without this script they save and test, but show no preview.

import "./text-tools.js";
import { guardUnsaved } from "./unsaved.js";

const PAUSE = 300; // milliseconds without typing before the preview is drawn again

// Gives the parts of the page that the server has drawn anew, or nothing if it could not.
export async function ask(url, body, signal) {
  const reply = await fetch(url, { method: "POST", body, signal, redirect: "error" }).catch(() => null);
  const text = reply?.ok && (await reply.text().catch(() => null));
  return text ? [...new DOMParser().parseFromString(text, "text/html").body.children] : null;
}

// Replaces what differs. A frame stays, since a new one would flicker while it loads.
function patch(old, next) {
  const alike = old.localName === next.localName && old.children.length === next.children.length;
  if (alike && old.localName === "mail-frame") old.dataset.html = next.dataset.html;
  else if (alike && old.querySelector("mail-frame") && next.querySelector("mail-frame")) {
    const successors = [...next.children];
    [...old.children].forEach((child, place) => patch(child, successors[place]));
    if (old.localName === "mail-message") old.show(old.dataset.part);
  } else if (old.isEqualNode(next)) return;
  else if (old.id) old.replaceChildren(...next.childNodes); // a live region must stay to be read out
  else old.replaceWith(next);
}

export function typedInto(form) {
  return new URLSearchParams([...new FormData(form)].filter(([name, value]) => typeof value === "string" && name !== "form_id"));
}

function keepPreviewing(form) {
  let timer, request;
  async function draw() {
    request?.abort();
    const { signal } = (request = new AbortController());
    const parts = await ask(form.dataset.preview, typedInto(form), signal);
    if (signal.aborted) return;
    document.getElementById("preview-failed").hidden = Boolean(parts);
    for (const part of parts ?? []) {
      const old = document.getElementById(part.id); // a translation has no row until its variant is opened
      if (old) patch(old, part);
    }
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(draw, PAUSE);
  });
  // A template may have been edited in another tab.
  document.addEventListener("visibilitychange", () => document.hidden || draw());
  draw();
}

export function changed(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

// If this fails, the files stay chosen and go with the form.
async function upload(input) {
  const { form, dataset } = input;
  if ([...input.files].reduce((size, file) => size + file.size, 0) > Number(dataset.limit)) {
    // Refused here, which saves the wait. The next save is told of it.
    const marks = [...input.files].map(({ name }) => Object.assign(document.createElement("input"), { type: "hidden", name: "refused_pdfs", value: name }));
    input.value = "";
    const error = Object.assign(document.createElement("p"), { className: "field-error", textContent: dataset.tooLarge });
    return document.getElementById(`${input.id}-notes`).replaceChildren(error, ...marks);
  }
  const list = input.closest("[aria-live]");
  list.inert = true; // the answer replaces it, so a change in the meantime would be lost
  const body = new FormData(form);
  for (const name of ["form_id", "kept_files"]) body.delete(name); // they belong to the save
  const [next] = (await ask(dataset.upload, body)) ?? [];
  list.inert = false;
  if (next) list.replaceChildren(...next.childNodes);
  if (document.activeElement === document.body) document.getElementById(input.id).focus({ preventScroll: true });
  changed(form);
}

// A new rule takes the chosen starter's settings, except for those that the user has set.
function setFromStarter(select) {
  const plain = { trigger: "order.placed", delay: 0, delay_unit: "minutes", optional: false, unless_reordered: false, active: true, document_kinds: [] };
  const { trigger, optional, delay, delay_unit: unit } = select.form.elements;
  // A follow-up stays one, and is optional mail unless the user says otherwise.
  if (trigger.value === "email.sent") {
    for (const name of ["trigger", "optional"]) delete plain[name];
    Object.assign(plain, { delay: delay.value, delay_unit: unit.value });
  }
  trigger.addEventListener("change", () => {
    if (trigger.value !== "email.sent" || !("optional" in plain)) return;
    optional.checked = true;
    delete plain.optional;
  });
  select.form.addEventListener("change", ({ target }) => delete plain[target.name]);
  let last = JSON.parse(select.selectedOptions[0].dataset.settings ?? "{}");
  select.addEventListener("input", () => {
    const settings = JSON.parse(select.selectedOptions[0].dataset.settings ?? "{}");
    for (const name of Object.keys({ ...last, ...settings }).filter((name) => name in plain)) {
      const value = settings[name] ?? plain[name];
      for (const field of select.form.querySelectorAll(`[name="${name}"]`)) {
        if (field.type !== "checkbox") field.value = value;
        else field.checked = Array.isArray(value) ? value.includes(field.value) : value;
        if (field.checked) field.closest("details")?.setAttribute("open", "");
      }
    }
    last = settings;
  });
}

function offerVariables(texts) {
  const body = texts.querySelector("textarea");
  let last = body;
  texts.addEventListener("focusin", ({ target }) => target.matches("input, textarea") && (last = target));
  texts.addEventListener("click", ({ target }) => {
    const source = target.closest("[data-insert]")?.dataset.insert;
    if (!source) return;
    (source.includes("\n") ? body : last).focus();
    document.execCommand("insertText", false, source); // the one way that keeps Undo working
  });
}

function followOpenVersion(version) {
  version.addEventListener("toggle", () => {
    const opened = document.getElementById("opened");
    if (!version.open || opened.value === version.dataset.place) return;
    opened.value = version.dataset.place;
    changed(opened);
    version.scrollIntoView(); // the one that has closed above it may have pulled it out of sight
  });
}

// In these fields Enter does not save. It presses the button that they name, if any.
function redirectEnter(field) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    document.getElementById(field.dataset.enter)?.click();
  });
}

document.querySelectorAll("[data-sets]").forEach(setFromStarter);
document.querySelectorAll("[data-texts]").forEach(offerVariables);
document.querySelectorAll(".version").forEach(followOpenVersion);
document.querySelectorAll("[data-enter]").forEach(redirectEnter);
document.querySelectorAll("form[data-preview]").forEach(keepPreviewing);
// After the other scripts have added their fields.
addEventListener("DOMContentLoaded", () => document.querySelectorAll("form:has(.save-bar)").forEach(guardUnsaved));
document.addEventListener("change", ({ target }) => target.matches("[data-upload]") && upload(target));
