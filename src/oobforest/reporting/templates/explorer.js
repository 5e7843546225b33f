const data = JSON.parse(document.getElementById("data").textContent);
const [select, canvas, summary, votes] = ["row", "grid", "summary", "votes"].map((id) => document.getElementById(id));
const style = getComputedStyle(document.documentElement);
const colours = Object.fromEntries([..."djac"].map((state) => [state, style.getPropertyValue("--" + state)]));

// Pairs of a label and how many of the jury said it. Numbers fall into eight ranges.
function tally(said) {
  const counts = new Map();
  const low = Math.min(...said);
  const step = (Math.max(...said) - low) / 8;
  const text = (number) => number.toLocaleString("en", { maximumSignificantDigits: 4 });
  for (const vote of [...said].sort((a, b) => a - b)) {
    const start = step ? low + Math.min(7, Math.floor((vote - low) / step)) * step : low;
    const label = data.classes ? data.classes[vote] : step ? `${text(start)} to ${text(start + step)}` : text(low);
    counts.set(label, (counts.get(label) || 0) + 1);
  }
  return data.classes ? [...counts].sort((a, b) => b[1] - a[1]).slice(0, 10) : [...counts];
}

function show(chosen) {
  const row = data.rows[chosen];
  const pen = canvas.getContext("2d");
  select.selectedIndex = chosen;
  data.rows.forEach(({ states }, x) => {
    [...states].forEach((state, y) => {
      pen.fillStyle = colours[x === chosen && state === "j" ? "c" : state];
      pen.fillRect(x, y, 1, 1);
    });
  });
  const part = row.votes.length < row.jury ? ` The ${row.votes.length} among the first ${row.states.length} members said:` : "";
  summary.textContent = `Row ${row.number} is ${row.actual}. Its jury, ${row.jury} of ${data.members} members, says ${row.predicted}.${part}`;
  votes.replaceChildren();
  for (const [label, count] of tally(row.votes)) {
    const line = votes.insertRow();
    line.insertCell().textContent = label;
    line.insertCell().textContent = count;
    const bar = line.insertCell().appendChild(document.createElement("div"));
    bar.className = "bar";
    bar.style.width = (100 * count) / row.votes.length + "%";
  }
}

const placeOf = (link) => data.rows.findIndex((row) => row.number === Number(link.dataset.row));
const links = [...document.querySelectorAll("[data-row]")];
canvas.width = data.rows.length;
canvas.height = data.rows[0].states.length;
data.rows.forEach((row) => select.add(new Option(row.number)));
select.onchange = () => show(select.selectedIndex);
canvas.onclick = (event) => show(Math.min(canvas.width - 1, Math.floor((event.offsetX / canvas.clientWidth) * canvas.width)));
for (const link of links) {
  link.onclick = (event) => {
    event.preventDefault();
    show(placeOf(link));
    canvas.scrollIntoView({ block: "center" });
  };
}
show(placeOf(links[0]));
