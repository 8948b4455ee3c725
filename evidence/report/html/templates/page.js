"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const quoted = (word) => (/^[\w./@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

// A reason that is typed goes into each command that decides, in place of any placeholder.
const reasons = all(".reason input");
const endings = all("[data-decides]").map((code) => [code.lastChild, code.lastChild.data]);
for (const input of reasons) {
  input.parentElement.hidden = false;
  input.addEventListener("input", () => {
    const notes = input.value.trim();
    for (const other of reasons) if (other !== input) other.value = input.value;
    for (const [text, plain] of endings) {
      text.data = notes ? `${plain.replace(/ --notes \w+$/, "")} --notes ${quoted(notes)}` : plain;
    }
    for (const hint of all(".placeholder")) hint.hidden = notes !== "";
  });
}

for (const button of all(".command button")) {
  const code = button.previousElementSibling;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

const filter = document.getElementById("filter");
if (filter) {
  const [input, select, output] = filter.children;
  const rows = all(".grid tbody tr");
  const texts = rows.map((row) => [...row.cells].map((c) => c.textContent).join(" ").toLowerCase());
  const rest = document.getElementById("rest");
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const active = words.length > 0 || select.value !== "*";
    rows.forEach((row, n) => {
      const chosen = row.matches(select.value) || row.querySelector(select.value);
      row.hidden = !(chosen && words.every((word) => texts[n].includes(word)));
    });
    const shown = rows.filter((row) => !row.hidden).length;
    output.value = active ? `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")}` : "";
    if (rest) rest.classList.toggle("filtered", (rest.open = active));
  });
}

// Not every browser unfolds what a link points into.
function unfold(hash) {
  let part = document.getElementById(hash.slice(1));
  while ((part = part?.parentElement?.closest("details"))) part.open = true;
}
addEventListener("click", (event) => unfold(event.target.closest("a")?.hash ?? ""));
unfold(location.hash);

// Firefox doesn't scroll to a focused element while any of it shows below the bar.
addEventListener("keyup", (event) => {
  if (event.key === "Tab") document.querySelector("main :focus")?.scrollIntoView({ block: "nearest" });
});

// Wherever its packet was unpacked, the page can name that folder, unless it is the link `latest`.
// This comes last: a path that is not UTF-8 throws, and the stored name then stays.
const naming = document.getElementById("naming");
const folder = /^(.+)\/report\.html$/.exec(location.pathname)?.[1];
const names = all("[data-packet]");
if (naming && folder && location.protocol === "file:") {
  const byContents = /@[0-9a-f]+(?='?$)/.exec(names[0].textContent)[0];
  const path = decodeURIComponent(folder).replace(/\/latest$/, `/${byContents}`);
  for (const name of names) name.textContent = quoted(path);
  naming.textContent = "The path is where your browser found this page. If you saved the page alone, name the packet's folder or zip.";
}
