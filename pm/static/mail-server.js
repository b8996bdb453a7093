// The server never sends a password back, so a test that reloaded the page would lose the one just typed.

const form = document.querySelector("main form:has([name=test])");

// The result holds only for what was tested.
form.addEventListener("input", () => form.querySelector(".alert-success")?.remove());

form.addEventListener("submit", async (event) => {
  const button = event.submitter;
  if (button?.name !== "test") return;
  event.preventDefault();
  const body = new FormData(form, button);
  button.disabled = form.inert = true; // the answer replaces the fields
  try {
    const reply = await fetch(form.action, { method: "POST", body });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const answer = page.querySelector("main form:has([name=test])");
    if (!answer) return location.assign(reply.url);
    form.inert = false;
    form.replaceChildren(...answer.childNodes);
    for (const field of form.querySelectorAll("[type=password]")) field.value = body.get(field.name);
    form.querySelector(".alert")?.scrollIntoView({ block: "nearest" });
    form.querySelector(".error-summary, [name=test]").focus({ preventScroll: true });
  } finally {
    button.disabled = form.inert = false;
  }
});
