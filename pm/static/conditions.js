// Draws the conditions of a rule or a document as rows and groups, and keeps them as JSON in a hidden field.
// The server does all checking, so a row goes as it was typed.

import { changed } from "./editor.js";

const builder = document.getElementById("when");
const posted = document.getElementById("when-rows");
const root = builder.querySelector(".when-root");
const PAUSE = 150; // milliseconds without typing before values are suggested
const EMPTY = { row: {}, group: { any: [{}] } };

const part = (row, name) => row.querySelector(`[data-part="${name}"]`);
const membersOf = (group) => group.querySelector(".when-members");
const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const quoted = (value) => (/^"|[,\t]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);

function draw(stored) {
  const joint = ["any", "all"].find((key) => key in stored);
  if (!joint) return drawRow(stored);
  const group = copyOf("when-group");
  part(group, "joint").value = joint;
  membersOf(group).append(...stored[joint].map(draw));
  return group;
}

function drawRow(stored) {
  const row = copyOf("when-row");
  const field = part(row, "field");
  if (stored.field) field.value = stored.field;
  if (field.selectedIndex < 0) {
    const [, prefix, name] = stored.field.match(/^(\w+\.attributes\.)(.*)/s);
    field.value = prefix;
    part(row, "name").value = name;
  }
  const values = stored.in ?? stored.not_in ?? "";
  const [first, last] = stored.between ?? [];
  const texts = { ...stored, first, last, values: Array.isArray(values) ? values.map(quoted).join(", ") : values };
  for (const input of row.querySelectorAll("[data-tests]")) input.value = texts[input.dataset.part] ?? "";
  part(row, "test").value = ["in", "not_in", "between"].find((key) => key in stored) ?? (stored.field ? "bounds" : "in");
  part(row, "or_unknown").checked = stored.or_unknown;
  showWhatFits(row);
  return row;
}

// Offers the comparisons that suit the fact, and the inputs that suit the comparison.
function showWhatFits(row) {
  const [field, test] = [part(row, "field"), part(row, "test")];
  for (const option of test.options) option.hidden = option.disabled = !option.dataset.for.includes(field.selectedOptions[0].dataset.kind);
  if (test.selectedOptions[0].disabled) test.value = test.querySelector(":enabled").value;
  part(row, "name").hidden = !field.value.endsWith(".");
  for (const input of row.querySelectorAll("[data-tests]")) input.hidden = !input.dataset.tests.split(" ").includes(test.value);
  row.querySelector(".when-suggestions").hidden = test.value === "bounds" && part(row, "name").hidden;
}

function fieldOf(row) {
  return part(row, "field").value + (part(row, "name").hidden ? "" : part(row, "name").value.trim());
}

function read(element) {
  const text = (name) => part(element, name).value;
  if (element.matches(".when-group")) return { [text("joint")]: [...membersOf(element).children].map(read) };
  const row = { field: fieldOf(element), or_unknown: part(element, "or_unknown").checked };
  if (text("test") === "between") return { ...row, between: [text("first"), text("last")] };
  if (text("test") !== "bounds") return { ...row, [text("test")]: text("values") };
  // With both empty, the empty lower bound makes the server ask for a number.
  return { ...row, at_least: text("at_least") || (text("at_most") ? undefined : ""), at_most: text("at_most") || undefined };
}

// The server's errors name a row by this number.
function number(group, above = []) {
  group.querySelector(':scope > .when-adders > [data-add="group"]').hidden = above.length >= builder.dataset.maxDepth;
  [...membersOf(group).children].forEach((member, position) => {
    const path = [...above, position + 1];
    member.dataset.number = member.querySelector(".when-number").textContent = path.join(".");
    member.ariaLabel = `${builder.dataset.rowName} ${member.dataset.number}`;
    if (member.matches(".when-group")) number(member, path);
  });
}

function add(button) {
  const member = draw(EMPTY[button.dataset.add]);
  membersOf(button.closest(".when-group, .when-root")).append(member);
  changed(root);
  member.querySelector("select").focus();
}

// A group goes with its last member.
function remove(member) {
  const group = member.parentElement.parentElement;
  member.remove();
  if (group !== root && !membersOf(group).children.length) return remove(group);
  changed(root);
  group.querySelector(":scope > .when-adders > button").focus();
}

// In a list, the value being typed is the one after the last comma or line end that is not in quotes.
function typedIn(input) {
  if (input.localName !== "textarea") return input.value;
  return input.value.replace(/"[^"]*"/g, '"').split(/[,\t\n]/).at(-1).trimStart();
}

function offer(value, input, typed) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "btn btn-sm btn-light", textContent: value });
  button.addEventListener("click", () => {
    input.value = input.value.slice(0, input.value.length - typed.length) + (input.localName === "textarea" ? `${quoted(value)}, ` : value);
    input.focus();
    changed(input);
  });
  return button;
}

let timer;
function suggestFor(input) {
  if (!input.matches('[data-part="name"], [data-tests]:not([data-tests="bounds"])')) return;
  const row = input.closest(".when-row");
  clearTimeout(timer);
  timer = setTimeout(async () => {
    const asked = () => `${new URLSearchParams({ field: input.dataset.tests ? fieldOf(row) : part(row, "field").value, q: typedIn(input).slice(0, 255) })}`;
    const query = asked();
    const response = await fetch(`${builder.dataset.values}?${query}`, { redirect: "error" }).catch(() => null);
    const values = response?.ok ? await response.json() : [];
    if (query === asked()) row.querySelector(".when-suggestions").replaceChildren(...values.map((value) => offer(value, input, typedIn(input))));
  }, PAUSE);
}

membersOf(root).append(...JSON.parse(posted.value || "[]").map(draw));
number(root);
root.querySelector(`[data-number="${builder.dataset.wrong}"]`)?.classList.add("wrong");

// This runs before the form's own listeners, so the preview and the backtest see the new value.
root.addEventListener("input", ({ target }) => {
  const row = target.closest(".when-row");
  if (row) {
    row.classList.remove("wrong");
    row.querySelector(".when-suggestions").replaceChildren();
    showWhatFits(row);
    suggestFor(target);
  }
  number(root);
  posted.value = JSON.stringify([...membersOf(root).children].map(read));
});
root.addEventListener("focusin", ({ target }) => suggestFor(target));
root.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches("[data-add]")) add(button);
  if (button?.matches("[data-remove]")) remove(button.parentElement);
});
// Enter would press the form's first button, and save a rule that is half built.
root.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
