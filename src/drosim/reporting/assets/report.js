"use strict";
// Names come from users' data, so they reach the page only through textContent.
const { rows, frames } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const headings = [...document.querySelectorAll("#all th")];
const names = new Intl.Collator("en", { numeric: true });
const pageRows = 25;
let shown = pageRows;

function asText(value) {
  if (value === null) return "–";
  const isTiny = typeof value === "number" && value !== 0 && Math.abs(value) < 1e-4;
  return isTiny ? value.toExponential() : String(value);
}

function drawTable() {
  const wanted = byId("search").value.trim().toLowerCase();
  const matches = rows.filter((row) =>
    row.some((value) => typeof value === "string" && value.toLowerCase().includes(wanted)),
  );
  const body = document.createElement("tbody");
  for (const row of matches.slice(0, shown)) {
    const line = body.insertRow();
    row.forEach((value, column) => {
      const cell = line.insertCell();
      cell.textContent = asText(value);
      cell.className = headings[column].className;
    });
  }
  byId("all").tBodies[0].replaceWith(body);
  byId("count").textContent = `${body.rows.length} of ${matches.length.toLocaleString("en")} rows`;
  byId("more").hidden = shown >= matches.length;
}

// An empty cell comes last in either direction.
function sortBy(column) {
  const heading = headings[column];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  rows.sort(({ [column]: a }, { [column]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "number" ? a - b : names.compare(a, b));
  });
  drawTable();
}

function drawSoma() {
  [byId("when").textContent, byId("soma").src] = frames[byId("time").value];
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
byId("search").addEventListener("input", () => {
  shown = pageRows;
  drawTable();
});
byId("more").addEventListener("click", () => {
  shown *= 4;
  drawTable();
});
drawTable();
if (frames.length) {
  byId("time").addEventListener("input", drawSoma);
  drawSoma();
}
