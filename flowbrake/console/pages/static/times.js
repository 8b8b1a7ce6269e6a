// Rewrites times in the reader's zone: each <time datetime>, and the axis of each chart, also in what a script adds later.
"use strict";

{
  const two = (number) => String(number).padStart(2, "0");
  const day = (date) => `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
  const minute = (date) => `${two(date.getHours())}:${two(date.getMinutes())}`;

  // A sentence of the engine's leaves out the date where it is that of its entry.
  function dateOf(element) {
    const given = element.dateTime;
    if (given.includes("T")) return new Date(given);
    const entry = element.closest("li, tr, article")?.querySelector("time[datetime*='T']");
    return new Date(`${(entry?.dateTime ?? new Date().toISOString()).slice(0, 10)}T${given}`);
  }

  function rewrite(element) {
    const date = dateOf(element);
    if (isNaN(date)) return;
    element.title = element.textContent;
    element.textContent = `${day(date) === day(new Date()) ? "" : day(date) + " "}${minute(date)}:${two(date.getSeconds())}`;
  }

  // The bars stay as they were counted. The labels go to those that begin nearest to the reader's round hours and midnights.
  function relabel(chart) {
    const width = Number(chart.dataset.barWidth);
    for (const text of chart.querySelectorAll("text[data-start]")) {
      const start = new Date(Number(text.dataset.start));
      const middle = new Date(start.getTime() + width / 2);
      const place = Math.round((start - start.getTimezoneOffset() * 60000) / width);
      const label = {
        "%H:%M": () => minute(start),
        "%a": () => middle.toLocaleDateString("en", { weekday: "short" }),
        "%d %b": () => `${two(middle.getDate())} ${middle.toLocaleDateString("en", { month: "short" })}`,
      }[chart.dataset.label];
      text.textContent = place % Number(chart.dataset.labelEvery) ? "" : label();
    }
  }

  function localize() {
    for (const element of document.querySelectorAll(":is(time[datetime], svg[data-bar-width]):not([data-local])")) {
      element.dataset.local = "";
      (element.matches("time") ? rewrite : relabel)(element);
    }
  }

  localize();
  new MutationObserver(localize).observe(document.body, { childList: true, subtree: true });
  document.getElementById("zone")?.replaceChildren(Intl.DateTimeFormat().resolvedOptions().timeZone);
}
