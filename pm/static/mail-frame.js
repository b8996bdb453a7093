// The elements of templates/macros/mail_frame.html. Without this script, a message shows as text.

const TALLEST = 4000; // pixels; a body that is sized by its window would otherwise grow for ever

class MailFrame extends HTMLElement {
  static observedAttributes = ["data-html"];

  connectedCallback() {
    this.frame = this.querySelector("iframe");
    this.frame.addEventListener("load", () => this.adopt());
    if (this.page?.readyState === "complete") this.adopt();
  }

  attributeChangedCallback(_name, old, html) {
    if (old !== html && this.page?.readyState === "complete") this.fill();
  }

  // Not the blank page that every frame begins with, which has the admin's policy.
  get page() {
    const page = this.frame?.contentDocument;
    return page?.URL === this.frame?.src ? page : null;
  }

  adopt() {
    if (!this.page) return;
    const root = this.page.documentElement;
    const fit = () => (this.frame.style.height = `${Math.min(root.offsetHeight, TALLEST)}px`);
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(root);
    root.addEventListener("click", openInNewTab);
    this.fill();
    fit();
  }

  fill() {
    this.page.documentElement.innerHTML = this.dataset.html;
    for (const link of this.page.links) link.target = "_blank"; // which the sandbox refuses, so the frame never leaves
  }
}

function openInNewTab(event) {
  const link = event.target.closest("a[href]");
  if (!link) return;
  event.preventDefault();
  if (/^https?:$/.test(link.protocol)) open(link.href, "_blank", "noreferrer");
}

const PART_BUTTONS = ".mail-head > .btn-group button";

class MailMessage extends HTMLElement {
  connectedCallback() {
    this.addEventListener("click", ({ target }) => target.matches(PART_BUTTONS) && this.show(target.value));
    this.show("html");
  }

  show(part) {
    this.dataset.part = part;
    for (const button of this.querySelectorAll(PART_BUTTONS)) button.setAttribute("aria-pressed", button.value === part);
  }
}

customElements.define("mail-frame", MailFrame);
customElements.define("mail-message", MailMessage);
