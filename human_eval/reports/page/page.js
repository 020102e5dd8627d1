// The address holds the search, the filter and the open task, so a link and Back restore all three.
const tasks = [...document.querySelectorAll("details")];
const [search, filter, count] = ["search", "filter", "count"].map((id) => document.getElementById(id));
let texts;

function list() {
  const query = search.value.trim().toLowerCase();
  const words = query.split(/\s+/).filter(Boolean);
  const exact = tasks.filter((task) => task.dataset.id.toLowerCase() === query);
  if (words.length) {
    texts ??= tasks.map((task) => {
      const shown = [...task.querySelectorAll(".id, pre, dd")].map((part) => part.textContent);
      return [...shown, task.dataset.words].join(" ").toLowerCase();
    });
  }
  tasks.forEach((task, at) => {
    const tagged = !filter.value || task.dataset.tags.split(" ").includes(filter.value);
    const found = exact.length ? exact.includes(task) : words.every((word) => texts[at].includes(word));
    task.hidden = !(tagged && found);
  });
  count.value = `${tasks.filter((task) => !task.hidden).length} of ${tasks.length}`;
}

function fromAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  search.value = state.get("search") ?? "";
  filter.value = state.get("show") ?? "";
  list();
  const task = tasks.find((each) => each.dataset.id === state.get("task"));
  if (task) {
    task.open = true;
    task.scrollIntoView();
    task.querySelector("summary").focus();
  } else if (search.value || filter.value) {
    document.getElementById("tasks").scrollIntoView();
  }
}

function toAddress(remember) {
  const state = Object.entries({ search: search.value, show: filter.value }).filter(([, value]) => value);
  history[remember ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(state)}`);
  list();
}

// Back undoes a whole search, and not each letter of it.
search.addEventListener("input", () => toAddress(!location.hash.includes("search=")));
filter.addEventListener("input", () => toAddress(true));
document.addEventListener("click", (event) => {
  const task = tasks[event.target.dataset.task];
  if (!task) return;
  location.hash = task.querySelector(".link").hash;
  fromAddress();
});
addEventListener("popstate", fromAddress);
addEventListener("pageshow", fromAddress);
