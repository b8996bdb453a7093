// Follows a mailing while it counts, queues or sends, and reloads the page once that is over.

const PAUSE = 2000;

async function follow() {
  const started = performance.now();
  if (!document.hidden) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
      if (!fresh?.hasAttribute("data-refresh")) return location.reload();
      document.getElementById("live").replaceWith(fresh);
    }
  }
  // A large mailing's figures take a while, and watching must not slow the sending.
  setTimeout(follow, Math.max(PAUSE, 10 * (performance.now() - started)));
}

if (document.querySelector("#live[data-refresh]")) setTimeout(follow, PAUSE);
