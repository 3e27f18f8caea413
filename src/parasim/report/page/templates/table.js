// The table of runs. Only one page of rows is ever in the document, so a long table stays quick.
"use strict";
(() => {
  const PAGE_ROWS = 25;
  const byId = (id) => document.getElementById(id);
  const columns = JSON.parse(byId("columns").textContent);
  const everyRow = [...(columns[0]?.places ?? []).keys()];
  const chosen = new Map(); // for a column, the place that a row must have
  let rows = everyRow, page = 0, sortedBy = null, direction = 1;

  function add(parent, tag, text = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    return element;
  }

  const shownColumns = () => columns.filter((column) => column.isMain || byId("all-columns").checked);

  function holding(word) {
    const fits = (label) => (word.includes(" ") ? ` ${label}`.includes(` ${word}`) : label.includes(word));
    const hits = shownColumns().map((column) => [column, column.labels.map((label) => fits(label.toLowerCase()))]);
    return (row) => hits.some(([column, found]) => found[column.places[row]]);
  }

  function select() {
    // A number and its unit are one word, so that "1 MB" finds neither "10 MB" nor "21 MB".
    const words = byId("search").value.toLowerCase().match(/[\d.]+ (?:[kmgt]i?b|b|[mµn]?s)(?!\S)|\S+/g) ?? [];
    const tests = words.map(holding);
    for (const [column, place] of chosen) tests.push((row) => column.places[row] === place);
    rows = everyRow.filter((row) => tests.every((test) => test(row)));
    if (sortedBy) {
      const places = sortedBy.places; // empty cells go last either way
      rows.sort((a, b) => (places[a] < 0) - (places[b] < 0) || direction * (places[a] - places[b]));
    }
    showPage(0);
  }

  function showPage(number) {
    page = number;
    const first = page * PAGE_ROWS, visible = rows.slice(first, first + PAGE_ROWS);
    const body = byId("runs").tBodies[0];
    body.replaceChildren();
    for (const row of visible) {
      const line = add(body, "tr");
      for (const column of shownColumns()) {
        const cell = add(line, "td", column.labels[column.places[row]]);
        cell.className = column.isNumber ? "number" : "text";
        cell.title = cell.textContent;
      }
    }
    const [from, to, total] = [first + 1, first + visible.length, rows.length].map((n) => n.toLocaleString("en"));
    byId("count").textContent = rows.length ? `Rows ${from} to ${to} of ${total}` : "No row matches";
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + PAGE_ROWS >= rows.length;
  }

  function showHeadings() {
    const line = byId("runs").tHead.rows[0];
    line.replaceChildren();
    for (const column of shownColumns()) {
      const heading = add(line, "th");
      heading.className = column.isNumber ? "number" : "";
      const markOrder = () => heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      if (column === sortedBy) markOrder();
      add(heading, "button", column.name).onclick = () => {
        direction = sortedBy === column ? -direction : 1;
        sortedBy = column;
        for (const other of line.cells) other.removeAttribute("aria-sort");
        markOrder();
        select();
      };
    }
  }

  for (const column of columns.filter((each) => each.hasChoices)) {
    const menu = add(add(byId("filters"), "label", column.name), "select");
    menu.name = column.name;
    for (const label of ["all", ...column.labels]) add(menu, "option", label || "none");
    menu.onchange = () => {
      if (menu.selectedIndex) chosen.set(column, menu.selectedIndex - 1);
      else chosen.delete(column);
      select();
    };
  }
  byId("search").oninput = select;
  byId("all-columns").onchange = () => {
    showHeadings();
    select();
  };
  byId("previous").onclick = () => showPage(page - 1);
  byId("next").onclick = () => showPage(page + 1);
  showHeadings();
  select();
})();
