// Keeps the page of a running update current. Without scripts, the page reloads itself instead.
const pause = 3000;

function isInUse(element) {
  const selection = getSelection();
  return element.contains(document.activeElement) || (!selection.isCollapsed && selection.containsNode(element, true));
}

// update changes all but the line that has the focus or the selection. It returns false if that holds up the whole log.
function update(shown, next) {
  if (shown.isEqualNode(next)) {
    return true;
  }
  if (!isInUse(shown)) {
    shown.replaceWith(next);
    return true;
  }
  if (shown.tagName !== next.tagName || shown.dataset.page !== next.dataset.page) {
    return false;
  }
  if (!shown.matches("section, ol, dl")) {
    return true;
  }
  const [old, fresh] = [[...shown.children], [...next.children]];
  shown.append(...fresh.slice(old.length));
  return old.map((child, i) => !fresh[i] || update(child, fresh[i])).every(Boolean);
}

async function refresh() {
  const answer = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (answer.redirected || [403, 404, 410].includes(answer.status)) {
    return location.reload(); // the sign-in or the role has ended, or the stack has gone
  }
  if (!answer.ok) {
    throw new Error(answer.statusText);
  }
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  const atEnd = scrollY > 0 && innerHeight + scrollY >= document.body.scrollHeight - 8;
  if (fresh.querySelector("[data-live]")) {
    const isCurrent = ["summary", "log"].map(id => update(document.getElementById(id), fresh.getElementById(id)));
    document.getElementById("paused").hidden = isCurrent.every(Boolean);
  } else {
    document.getElementById("main").replaceWith(fresh.getElementById("main")); // the end changes the whole page
  }
  if (atEnd) {
    scrollTo(0, document.body.scrollHeight);
  }
}

async function follow() {
  if (!document.hidden) {
    const failed = await refresh().then(() => false, () => true);
    if (!document.querySelector("[data-live]")) {
      return;
    }
    document.getElementById("offline").hidden = !failed;
  }
  setTimeout(follow, pause);
}

setTimeout(follow, pause);
