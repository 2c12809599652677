// Dropping files on a form, and sending them with a progress bar. The form works without this too.

const drop = document.querySelector(".drop");
const input = drop.querySelector("input");
const form = input.form;
const problem = form.querySelector(".problem");
const bar = form.querySelector("progress");
const submit = form.querySelector("button.primary");
let chosen = [];

function megabytes(bytes) {
  return `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
}

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function rowFor(file) {
  const remove = element("button", "link", "Remove");
  remove.type = "button";
  remove.ariaLabel = `Remove ${file.name}`;
  remove.addEventListener("click", () => {
    choose(chosen.filter((other) => other !== file));
    input.focus();
  });
  const size = file.size < 1e5 ? `${Math.ceil(file.size / 1e3)} kB` : megabytes(file.size);
  const row = document.createElement("li");
  row.append(element("bdi", "", file.name), element("span", "quiet", size), remove);
  return row;
}

// The server checks the same limits. Here they are told before a long upload.
function overLimit() {
  const { mostFiles, mostBytes } = drop.dataset;
  if (chosen.length > mostFiles) {
    return `A case can have at most ${mostFiles} files. Keep the sharpest.`;
  }
  if (chosen.reduce((sum, file) => sum + file.size, 0) > mostBytes) {
    return `The files are over the limit of ${megabytes(mostBytes)} together. Remove some, or cut a video short.`;
  }
  return "";
}

function choose(files) {
  chosen = files;
  const transfer = new DataTransfer();
  files.forEach((file) => transfer.items.add(file));
  input.files = transfer.files;
  drop.querySelector(".chosen").replaceChildren(...files.map(rowFor));
  problem.textContent = overLimit();
}

input.addEventListener("change", () => choose([...chosen, ...input.files]));

// The whole window takes a drop, since a browser would leave the page to show a file that missed.
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  drop.classList.add("over");
});
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  drop.classList.remove("over");
  drop.closest("details")?.setAttribute("open", "");
  choose([...chosen, ...event.dataTransfer.files]);
});

function showSending(isSending) {
  submit.disabled = isSending;
  bar.hidden = !isSending;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  problem.textContent = overLimit();
  if (problem.textContent) return;
  const request = new XMLHttpRequest();
  request.open("POST", form.getAttribute("action"));
  request.responseType = "document";
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    bar.value = loaded / total;
  });
  request.addEventListener("loadend", () => {
    showSending(false);
    if (request.status === 200) return location.assign(request.responseURL);
    problem.textContent =
      request.response?.querySelector(".problem")?.textContent ||
      "The files did not arrive. Check that ScreenNet is running and that they are files, not folders, and try again.";
    submit.focus();
  });
  request.send(new FormData(form));
  showSending(true);
});
