// <shown-later> holds a link to a slower, fuller form of its page, and puts that in the page's place once it has come.
class ShownLater extends HTMLElement {
  async connectedCallback() {
    const link = this.querySelector("a");
    const offer = link.textContent;
    link.textContent = "Checking the workflows…";
    const response = await fetch(link.href).catch(() => null);
    if (!response?.ok) return link.replaceChildren(offer);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (this.isConnected) document.getElementById("content").replaceWith(page.getElementById("content"));
  }
}

customElements.define("shown-later", ShownLater);
