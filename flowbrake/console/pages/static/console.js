// Every page works without this file. It asks before anything is lost for good, and keeps live pages up to date.
"use strict";

const REFRESH_MS = 4000;

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// The page never changes under someone who is typing, choosing or reading something they opened.
function inUse(content) {
  const edited = [...content.querySelectorAll("input")].some(
    (input) => input.value !== input.defaultValue || input.checked !== input.defaultChecked,
  );
  return (
    edited ||
    content.contains(document.activeElement) ||
    content.querySelector("details[open], form:hover") !== null ||
    !getSelection().isCollapsed
  );
}

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (inUse(document.getElementById("content"))) return;
  for (const id of ["content", "unread"]) document.getElementById(id).replaceWith(page.getElementById(id));
}

async function keepUpToDate(wanted, stale) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden || !wanted.checked) continue;
    stale.textContent = await refresh().then(
      () => "",
      () => "The console isn't answering, so this page may be out of date.",
    );
  }
}

if (document.querySelector("[data-live]")) {
  const toggle = document.getElementById("live");
  toggle.hidden = false;
  keepUpToDate(toggle.querySelector("input"), document.getElementById("stale"));
}
