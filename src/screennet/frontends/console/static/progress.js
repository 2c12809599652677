// Follows a running trace, and shows the case again once it has ended.

const POLL_MILLISECONDS = 1000;
const status = document.querySelector("[data-progress]");

async function follow() {
  try {
    const reply = await fetch(status.dataset.progress);
    if (reply.status !== 200) return location.reload();
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const stages = page.querySelector(".stages");
    // A screen reader speaks at each change, so make none needlessly.
    if (!stages.isEqualNode(status.firstElementChild)) status.replaceChildren(stages);
  } catch {
    const message = "ScreenNet does not answer. This page will go on when it does.";
    if (status.textContent !== message) status.textContent = message;
  }
  setTimeout(follow, POLL_MILLISECONDS);
}

follow();
