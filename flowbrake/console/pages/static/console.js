// Every page works without this file. It asks before anything is lost for good, and keeps pages up to date.
"use strict";

const REFRESH_MS = 4000;
const PATIENCE_MS = 15000;
const ANSWER_SHOWN_MS = 30000;
const SCROLL_SETTLES_MS = 500;
const REPEAT_MS = 2000;

const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  // A second click would replace the reply to the first, which may show a secret that can't be had again.
  const isRepeat = event.timeStamp - (sentAt.get(event.target) ?? -Infinity) < REPEAT_MS;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  if (!event.defaultPrevented && event.target.method === "post") sentAt.set(event.target, event.timeStamp);
});

let scrolledAt = -Infinity;
document.addEventListener("scroll", () => (scrolledAt = performance.now()), true);

function isEdited(field) {
  if (field.matches("select")) return field.selectedIndex !== Math.max(0, [...field].findIndex((one) => one.defaultSelected));
  return field.value !== field.defaultValue && !field.matches("[type=checkbox]") || field.checked !== field.defaultChecked;
}

// The page never changes under someone who is typing, choosing or reading something they opened.
function inUse(part) {
  return (
    [...part.querySelectorAll("input, textarea, select")].some(isEdited) ||
    part.querySelector(":focus:not(.scroll), details[open], form:hover") !== null ||
    (!getSelection().isCollapsed && getSelection().containsNode(part, true))
  );
}

function replaceKeepingPlace(part, fresh) {
  const places = [...part.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop, box.matches(":focus")]);
  const { scrollX, scrollY } = window;
  part.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((box, n) => {
    const [left, top, focused] = places[n] ?? [0, 0];
    box.scrollTo(left, top);
    if (focused) box.focus({ preventScroll: true });
  });
  scrollTo(scrollX, scrollY);
}

// Returns why the page is out of date, if it is: the name of a message in #stale.
async function refresh(address, ids, isAsked) {
  const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) return { 401: "signed-out", 404: "gone" }[response.status] ?? "outage";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  while (performance.now() - scrolledAt < SCROLL_SETTLES_MS) await pause(SCROLL_SETTLES_MS);
  const parts = ids.map((id) => document.getElementById(id));
  if (!isAsked && parts.some(inUse)) return "in-use";
  for (const part of parts) replaceKeepingPlace(part, page.getElementById(part.id));
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// A live page is replaced whole. Any other keeps its content, and only its banners follow the truth.
async function keepUpToDate(main, stale, toggle) {
  const isLive = document.querySelector("[data-live]") !== null;
  const wanted = toggle.querySelector("input");
  const { answerQuery, bannersAt, here } = main.dataset;
  let answeredAt = 0;
  if (answerQuery) history.replaceState(null, "", here); // or a reload would bring the answer back

  async function update(isAsked) {
    const address = new URL(isLive ? here : bannersAt, location.href);
    if (main.querySelector("[data-unanswered]")) answeredAt = performance.now();
    if (performance.now() - answeredAt < ANSWER_SHOWN_MS) {
      new URLSearchParams(answerQuery).forEach((value, name) => address.searchParams.set(name, value));
    }
    const ids = ["banners", "unread", ...(isLive ? ["content"] : [])].filter((id) => document.getElementById(id));
    const why = wanted.checked || isAsked ? await refresh(address, ids, isAsked).catch(() => "outage") : "switched-off";
    for (const message of stale.children) message.hidden = message.dataset.why !== why;
  }

  toggle.hidden = !isLive;
  wanted.addEventListener("change", () => update(false));
  for (const button of stale.querySelectorAll("button")) button.addEventListener("click", () => update(true));
  for (;;) {
    await pause(REFRESH_MS);
    if (!document.hidden) await update(false);
  }
}

if (document.getElementById("stale")) {
  keepUpToDate(...["main", "stale", "live"].map((id) => document.getElementById(id)));
}
