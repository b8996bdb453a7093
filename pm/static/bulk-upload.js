// Posts the chosen files a few at a time, so that thousands fit through any limit on one request.

const BATCH_FILES = 50;
const BATCH_BYTES = 8 * 1024 * 1024;

const form = document.getElementById("bulk-upload");
const [button, bar, error] = ["button", "progress", "#upload-error"].map((each) => form.querySelector(each));
const chooser = form.elements.files;
let sent = 0;

function nextBatch() {
  const batch = [];
  let bytes = 0;
  for (const file of [...chooser.files].slice(sent, sent + BATCH_FILES)) {
    bytes += file.size;
    if (batch.length && bytes > BATCH_BYTES) break;
    batch.push(file);
  }
  return batch;
}

async function post(batch) {
  const body = new FormData();
  for (const name of ["csrf_token", "kind"]) body.set(name, form.elements[name].value);
  // One byte past the limit is enough for the server to list a file as too large.
  for (const file of batch) body.append("files", file.slice(0, Number(form.dataset.mostBytes) + 1), file.name);
  try {
    return await (await fetch(form.action, { method: "POST", body, headers: { Accept: "application/json" } })).json();
  } catch {
    return { error: error.dataset.interrupted };
  }
}

async function upload() {
  let reply;
  do {
    Object.assign(bar, { max: chooser.files.length, value: sent });
    const batch = nextBatch();
    reply = await post(batch);
    if (reply.next) sent += batch.length;
  } while (reply.next && sent < chooser.files.length);
  return reply;
}

chooser.addEventListener("change", () => (sent = 0));
form.addEventListener("submit", async (event) => {
  if (!chooser.files.length) return;
  event.preventDefault();
  button.disabled = chooser.disabled = error.hidden = true;
  bar.hidden = false;
  const reply = await upload();
  button.disabled = chooser.disabled = false;
  if (reply.next) {
    sent = 0;
    location.assign(reply.next);
  } else {
    Object.assign(error, { textContent: reply.error, hidden: false });
  }
});
