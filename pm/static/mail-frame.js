// The elements of templates/macros/mail_frame.html. Without this script, a message shows as text.

const TALLEST = 4000; // pixels; a body that is sized by its window would otherwise grow for ever

class MailFrame extends HTMLElement {
  connectedCallback() {
    const frame = this.querySelector("iframe");
    frame.addEventListener("load", () => this.fill(frame));
    if (frame.contentDocument?.URL === frame.src && frame.contentDocument.readyState === "complete") this.fill(frame);
  }

  fill(frame) {
    const page = frame.contentDocument;
    if (page?.URL !== frame.src) return;
    page.documentElement.innerHTML = this.dataset.html;
    for (const link of page.links) link.target = "_blank"; // which the sandbox refuses, so the frame never leaves
    page.addEventListener("click", (event) => {
      const link = event.target.closest("a[href]");
      if (!link) return;
      event.preventDefault();
      if (/^https?:$/.test(link.protocol)) open(link.href, "_blank", "noreferrer");
    });
    const fit = () => (frame.style.height = `${Math.min(page.documentElement.offsetHeight, TALLEST)}px`);
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(page.documentElement);
    fit();
  }
}

class MailMessage extends HTMLElement {
  static chosen = "html"; // outlasts a live preview's next rendering

  connectedCallback() {
    for (const button of this.buttons) button.addEventListener("click", () => this.show(button.value));
    this.show(MailMessage.chosen);
  }

  get buttons() {
    return this.querySelectorAll(".mail-head > .btn-group button");
  }

  show(part) {
    this.dataset.part = MailMessage.chosen = part;
    for (const button of this.buttons) button.setAttribute("aria-pressed", button.value === part);
  }
}

customElements.define("mail-frame", MailFrame);
customElements.define("mail-message", MailMessage);
