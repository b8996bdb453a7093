// Uploads the file of a picture field (templates/macros/pictures.html) as soon as it is chosen.

import { changed } from "./editor.js";

// `others` are further lists that are to offer the picture. If this fails, the file stays chosen and goes with the form.
export async function uploadPicture(input, { picture: url, failed }, others = []) {
  const select = document.getElementById(input.id.replace(/_upload$/, ""));
  const body = new FormData();
  body.set("csrf_token", input.form.elements.csrf_token.value);
  body.set("file", input.files[0]);
  const reply = await fetch(url, { method: "POST", body, redirect: "error" }).catch(() => null);
  const { code, error } = (await reply?.json().catch(() => null)) ?? {};
  const note = Object.assign(document.createElement("p"), { className: "field-error", role: "alert", textContent: error ?? failed });
  document.getElementById(`${select.id}-notes`).replaceChildren(...(code ? [] : [note]));
  if (code || error) input.value = "";
  if (!code) return;
  for (const each of [select, ...others]) {
    if (![...each.options].some(({ value }) => value === code)) each.add(new Option(code, code));
  }
  select.value = code;
  changed(select);
}
