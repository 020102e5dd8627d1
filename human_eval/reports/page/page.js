// The address holds the search, the filter and the open task, so a link and Back restore all three.
const tasks = [...document.querySelectorAll("details")];
const search = document.getElementById("search");
const filter = document.getElementById("filter");
const status = document.getElementById("status");
const heading = document.querySelector(".heading");

// A task's items are its samples, and the lines that list its samples by their message.
const items = new Map(tasks.map((task) => [task, [...task.querySelectorAll("[data-kind]")]]));
const kinds = new Set([...items.values()].flat().map((item) => item.dataset.kind));
const searchTexts = new Map(); // by item, filled in at the first search

function simplified(text) {
  return text.trim().toLowerCase().replace(/\s+/g, " ");
}

function searchText(item) {
  if (!searchTexts.has(item)) {
    const parts = [...item.querySelectorAll(".tag, .message, pre, dd")];
    searchTexts.set(item, parts.map((part) => simplified(part.textContent)).join("\n"));
  }
  return searchTexts.get(item);
}

function asWholeWords(phrase) {
  const escaped = phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(escaped.replace(/^\w/, "\\b$&").replace(/\w$/, "$&\\b"));
  return (text) => pattern.test(text);
}

// The items to show of each task that passes the filter, and that has text which `matches`.
function found(matches) {
  const results = new Map();
  for (const [task, all] of items) {
    if (filter.value && !task.dataset.tags.split(" ").includes(filter.value)) continue;
    let shown = all;
    if (kinds.has(filter.value)) {
      shown = shown.filter((item) => item.dataset.kind === filter.value);
    }
    if (!matches(simplified(task.dataset.id))) {
      shown = shown.filter((item) => matches(searchText(item)));
    }
    if (shown.length > 0) results.set(task, new Set(shown));
  }
  return results;
}

// A search is for a phrase. It matches part of a word only if it matches no whole ones.
function searchResults() {
  const phrase = simplified(search.value);
  const results = found(asWholeWords(phrase));
  if (results.size > 0) return results;
  return found((text) => text.includes(phrase));
}

function updateList() {
  const results = searchResults();
  for (const [task, all] of items) {
    task.hidden = !results.has(task);
    for (const item of all) {
      item.hidden = !results.get(task)?.has(item);
    }
  }
  status.value = `${results.size} of ${tasks.length}`;
  // A narrow screen has no room for a long choice in the box itself.
  if (filter.value) status.value += `: ${filter.selectedOptions[0].text}`;
}

function goTo(focused, top = focused) {
  focused.focus({ preventScroll: true });
  top.scrollIntoView();
}

function goToList() {
  const first = tasks.find((task) => !task.hidden);
  goTo(first ? first.querySelector("summary") : search, document.getElementById("tasks"));
  document.activeElement.scrollIntoView({ block: "nearest" });
}

function complain(message) {
  status.value = message;
  goTo(search, document.getElementById("tasks"));
}

function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  const show = state.get("show") ?? "";
  const canShow = [...filter.options].some((option) => option.value === show);
  search.value = state.get("search") ?? "";
  filter.value = canShow ? show : "";
  updateList();

  const linkedTask = tasks.find((task) => task.dataset.id === state.get("task"));
  if (linkedTask) {
    linkedTask.hidden = false;
    linkedTask.open = true;
    goTo(linkedTask.querySelector("summary"));
  } else if (state.has("task")) {
    complain(`This page has no task "${state.get("task")}".`);
  } else if (!canShow) {
    complain(`This page has no choice "${show}" under Show.`);
  } else if (search.value || filter.value || state.has("tasks")) {
    goToList();
  }
}

function writeAddress({ addToHistory }) {
  const state = new URLSearchParams();
  if (search.value) state.set("search", search.value);
  if (filter.value) state.set("show", filter.value);
  if (addToHistory) {
    history.pushState(null, "", `#${state}`);
  } else {
    history.replaceState(null, "", `#${state}`);
  }
  updateList();
}

// The browser scrolls whatever gets the focus to below the sticky heading, whose height varies.
function leaveRoomForHeading() {
  document.documentElement.style.scrollPaddingTop = `${heading.offsetHeight + 8}px`;
}

search.addEventListener("input", () => {
  // Back undoes a whole search, and not each letter of it.
  const isNewSearch = !location.hash.includes("search=");
  writeAddress({ addToHistory: isNewSearch });
});
filter.addEventListener("change", () => writeAddress({ addToHistory: true }));
// Links are followed here, since a browser takes the focus away after it has followed one itself.
// A square of the grid stands for its task's link.
document.addEventListener("click", (event) => {
  const link = tasks[event.target.dataset.task]?.querySelector(".link") ?? event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.hash);
  readAddress();
});
addEventListener("resize", leaveRoomForHeading);
addEventListener("hashchange", readAddress);
addEventListener("pageshow", readAddress);
leaveRoomForHeading();
