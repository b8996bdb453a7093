// Posts the rule form as it stands, and shows the answer in the element that the button controls.

import { typedInto } from "./editor.js";

// Only these fields decide which orders match.
const TERMS = ["skus", "when", "match_children", "store_ids", "customer_groups", "sends_email", "trigger", "after", "unless_reordered"];
const DELAY = ["delay", "delay_unit"]; // within which a new order cancels the email
const form = document.getElementById("rule-form");
const panel = document.getElementById("backtest");
const result = document.getElementById("backtest-result");
const requests = new WeakMap();

async function post(url, target) {
  requests.get(target)?.abort();
  const request = new AbortController();
  requests.set(target, request);
  const body = typedInto(form);
  target.ariaBusy = "true";
  try {
    const response = await fetch(url, { method: "POST", body, redirect: "error", signal: request.signal });
    if (!response.ok) throw new Error(response.statusText);
    target.innerHTML = await response.text();
  } catch {
    if (request.signal.aborted) return;
    target.replaceChildren(Object.assign(document.createElement("p"), { className: "field-error", textContent: panel.dataset.failed }));
  }
  target.ariaBusy = "false";
  target.dataset.fields = body;
  markIfStale();
  target.scrollIntoView({ block: "nearest" });
}

function markIfStale() {
  if (!result.dataset.fields) return;
  const [then, now] = [new URLSearchParams(result.dataset.fields), typedInto(form)];
  const terms = now.has("unless_reordered") ? [...TERMS, ...DELAY] : TERMS;
  document.getElementById("backtest-stale").hidden = terms.every((name) => `${then.getAll(name)}` === `${now.getAll(name)}`);
}

panel.addEventListener("click", (event) => {
  const button = event.target.closest("[data-post]");
  if (button) post(button.dataset.post, document.getElementById(button.getAttribute("aria-controls")));
});
form.addEventListener("input", markIfStale);
