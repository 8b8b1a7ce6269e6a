// The editor's form works without this file. With it, the page is never left until the text is saved, and a reload keeps the text.
import { mountEditor } from "./editor-view.js";

const NO_ANSWER = "The console isn't answering, so it may not have got this. Your text is kept: press again in a moment.";

const form = document.getElementById("editor");
const { query, model } = form.dataset;
const field = (name) => form.elements[name];
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Kept for this tab alone, with the version that the text was made from.
const KEY = `flowbrake/edit${query}`;
const opened = field("text").value;
let isSaved = false;
const isChanged = () => !isSaved && field("text").value !== opened;

function keep() {
  const typed = Object.fromEntries(["text", "base", "event"].map((name) => [name, field(name).value]));
  if (isChanged()) sessionStorage.setItem(KEY, JSON.stringify(typed));
  else sessionStorage.removeItem(KEY);
}

function restore() {
  const typed = JSON.parse(sessionStorage.getItem(KEY));
  if (!typed || typed.text === opened) return;
  for (const [name, value] of Object.entries(typed)) field(name).value = value;
  withdrawChoices();
  const notice = document.getElementById("restored");
  notice.hidden = false;
  notice.querySelector("button").addEventListener("click", () => leaveFor(`/edit${query}`));
}

function leaveFor(address) {
  isSaved = true;
  keep();
  location.assign(address);
}

// What was reviewed is no longer what would be saved.
function withdrawChoices() {
  for (const button of form.querySelectorAll("[name=choice]")) button.disabled = true;
}

function post(address, fields) {
  return fetch(address, { method: "POST", body: new URLSearchParams(fields), headers: { "x-editor": "1" } });
}

async function check() {
  const fields = { text: field("text").value, base: field("base").value };
  const response = await post(`/edit/check${query}`, fields).catch(() => null);
  const mistakes = response?.ok ? await response.json() : [];
  const rows = mistakes.map(({ line, message }) => {
    const row = element("li");
    const place = element("button", { type: "button", className: "plain", textContent: `Line ${line}` });
    place.addEventListener("click", () => editor.goToLine(line));
    row.append(place, " ", ...message.split("`").map((part, n) => (n % 2 ? element("code", { textContent: part }) : part)));
    return row;
  });
  document.getElementById("mistakes").replaceChildren(...rows);
  return mistakes;
}

async function press(button) {
  const response = await post(button.getAttribute("formaction") ?? form.action, new FormData(form, button));
  if (response.ok && response.headers.has("location")) return leaveFor(response.headers.get("location"));
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const outcome = page.getElementById("outcome");
  if (!outcome) return complain(page.querySelector("[role=alert]")?.textContent ?? `The console refused this (${response.status}). Your text is kept.`);
  const sent = (name) => page.querySelector(`[name=${name}]`).value;
  if (sent("text") !== field("text").value) editor.setText(sent("text"));
  field("event").value = sent("event");
  document.getElementById("outcome").replaceWith(outcome);
  keep();
}

function complain(text) {
  form.querySelector("#complaint")?.remove();
  const complaint = element("p", { id: "complaint", className: "banner bad", role: "alert", textContent: text });
  document.getElementById("outcome").prepend(complaint);
}

function showOutcome() {
  const outcome = document.getElementById("outcome");
  outcome.focus({ preventScroll: true });
  outcome.querySelector(":scope > :not(input)").scrollIntoView({ block: "nearest" });
}

restore();
const editor = mountEditor(field("text"), { model, schemaAddress: `/edit/schema${query}`, check });
document.getElementById("keys").hidden = false;
history.replaceState(null, "", location.href); // so that a reload doesn't send a form again

field("text").addEventListener("input", withdrawChoices);
form.addEventListener("input", keep);
addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());

// Enter in the field for a token would otherwise press the form's first button.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.name !== "token") return;
  event.preventDefault();
  form.requestSubmit(form.querySelector("[formaction]"));
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const pressing = press(event.submitter).catch(() => complain(NO_ANSWER));
  form.inert = true;
  await pressing;
  form.inert = isSaved;
  showOutcome();
});

// A button on another page opens the editor at its review, which on a phone is far below the text.
if (form.querySelector("#outcome > section")) showOutcome();
