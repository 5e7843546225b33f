// Users' text enters the page only as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [select, canvas] = [byId("row"), byId("grid")];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A line of a table: a label, a figure, and a bar from `left` of this `width`, both in percent.
function line(label, figure, bar) {
  const gauge = element("div", "gauge");
  if (bar?.width) {
    const mark = gauge.appendChild(element("i", bar.colour));
    Object.assign(mark.style, { left: `${bar.left}%`, width: `${bar.width}%` });
  }
  const cells = [element("td", "", ...label), element("td", "number", figure), element("td", "bars", gauge)];
  return element("tr", bar ? "" : "total", ...cells);
}

function showSummary(row) {
  const jury = `the ${row.jury.toLocaleString("en")} of ${data.members.toLocaleString("en")} ${data.member}s that never saw it`;
  const said = row.jury
    ? [`Predicted: `, element("strong", "", row.predicted), `, by its jury, ${jury}.`]
    : [`It has no prediction, since no ${data.member} was kept from it.`];
  byId("summary").replaceChildren(`Row ${row.number}. Actual: `, element("strong", "", row.actual), ". ", ...said);
}

function showReasons({ reasons, values }) {
  byId("why").hidden = !reasons;
  if (!reasons) return;
  const steps = reasons.steps.map(({ column, text, size }) => {
    const label = column === null ? ["All other columns"] : [`${data.columns[column]} = `, element("b", "", values[column])];
    return line(label, text, { colour: size > 0 ? "c1" : "c0", left: 50 + 50 * Math.min(size, 0), width: 50 * Math.abs(size) });
  });
  byId("measure").textContent = reasons.measure;
  byId("reasons").replaceChildren(line(["Start: an average row"], reasons.base), ...steps, line([`End: the ${reasons.measure}`], reasons.end));
}

function showVotes({ votes }) {
  const total = votes.reduce((sum, [, count]) => sum + count, 0);
  byId("ballot").hidden = !total;
  byId("votes").replaceChildren(...votes.map(([label, count]) => line([label], count, { colour: "c0", left: 0, width: (100 * count) / total })));
}

function showValues({ values }) {
  const pairs = values.map((value, column) => element("div", "", element("dt", "", data.columns[column]), element("dd", "", value)));
  byId("values").replaceChildren(...pairs);
}

// The grid's colours suit both themes, so it is not drawn again when the theme changes or the page is printed.
function showGrid(chosen) {
  const style = getComputedStyle(canvas);
  const colours = Object.fromEntries([..."djc"].map((state) => [state, style.getPropertyValue(`--${state}`)]));
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  data.rows.forEach(({ states }, x) => {
    [...states].forEach((state, y) => {
      if (state === "a") return;
      pen.fillStyle = colours[x === chosen && state === "j" ? "c" : state];
      pen.fillRect(x, y, 1, 1);
    });
  });
}

function show(chosen) {
  select.selectedIndex = chosen;
  for (const part of [showSummary, showReasons, showVotes, showValues]) part(data.rows[chosen]);
  showGrid(chosen);
}

// The pick is kept in the browser's history, so Back and Reload restore it. A notebook's history is left alone.
function pick(chosen, jump) {
  if (window === top) history[jump ? "pushState" : "replaceState"]({ chosen }, "");
  show(chosen);
  if (jump) byId("explorer").scrollIntoView();
}

function restore() {
  const chosen = history.state?.chosen;
  show(chosen in data.rows ? chosen : data.worst[0]);
}

canvas.width = data.rows.length;
canvas.height = data.rows[0].states.length;
data.rows.forEach((row) => select.add(new Option(row.number)));
select.onchange = () => pick(select.selectedIndex, false);
canvas.onclick = (event) => pick(Math.min(canvas.width - 1, Math.floor((event.offsetX / canvas.clientWidth) * canvas.width)), true);
document.querySelectorAll("[data-row]").forEach((link, place) => {
  link.onclick = (event) => {
    event.preventDefault();
    pick(data.worst[place], true);
  };
});
addEventListener("popstate", restore);
addEventListener("pageshow", restore);
restore();
