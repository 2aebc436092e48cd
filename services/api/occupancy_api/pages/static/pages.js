// Progressive enhancement: every page also works without JavaScript.

const POLL_INTERVAL_MS = 300;
const RETRY_DELAY_MS = 3000;

const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

async function fetchPage(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { Accept: "text/html" } });
  return [response, new DOMParser().parseFromString(await response.text(), "text/html")];
}

// A page load clears file inputs, so the upload form is submitted with fetch and re-rendered with its files.
let latestUploadId = 0;
async function submitUpload(form, { isPreview }) {
  const body = new FormData(form);
  const uploadId = ++latestUploadId;
  if (isPreview) body.set("look", "1");
  form.inert = true;
  try {
    const [response, page] = await fetchPage(form.action, { method: "POST", body });
    if (uploadId !== latestUploadId) return;
    if (response.redirected) return location.assign(response.url);
    const newForm = page.querySelector("#upload");
    if (!newForm) return showError(form, page.querySelector("#problem")?.textContent ?? response.statusText);
    for (const input of queryAll("input[type=file]", form)) newForm.querySelector(`#${input.id}`).files = input.files;
    for (const section of queryAll("details[open]", form)) newForm.querySelector(`#${section.id}`).open = true;
    form.replaceWith(newForm);
    newForm.querySelector(".field-errors")?.scrollIntoView({ block: "center" });
  } catch {
    showError(form, "The upload failed. The file may be too large or modified since it was selected, or the service may be unavailable.");
  } finally {
    form.inert = false;
  }
}

function showError(form, message) {
  form.querySelector(".notice")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert", textContent: message });
  form.append(notice);
  notice.scrollIntoView({ block: "center" });
}

// Only changed sections are replaced, so that a button is not removed during a click.
async function pollProgress() {
  const main = document.querySelector("main");
  const htmlBySectionId = new Map([...main.children].map((section) => [section.id, section.outerHTML]));
  while (main.dataset.pollUrl) {
    try {
      const [response, page] = await fetchPage(main.dataset.pollUrl);
      if (response.status >= 429) throw new Error("The service is busy or restarting.");
      if (!response.ok || response.redirected) return location.reload();
      const newMain = page.querySelector("main");
      for (const section of [...newMain.children]) {
        if (htmlBySectionId.get(section.id) === section.outerHTML) continue;
        htmlBySectionId.set(section.id, section.outerHTML);
        document.getElementById(section.id).replaceWith(section);
      }
      main.dataset.pollUrl = newMain.dataset.pollUrl ?? "";
      resizeReportFrame();
      await sleep(POLL_INTERVAL_MS);
    } catch {
      await sleep(RETRY_DELAY_MS);
    }
  }
}

function resizeReportFrame() {
  const frame = document.querySelector("iframe.report");
  if (!frame) return;
  frame.onload = () => {
    const report = frame.contentDocument.documentElement;
    new ResizeObserver(() => (frame.style.height = `${report.offsetHeight + 2}px`)).observe(report);
  };
  if (frame.contentDocument?.URL !== "about:blank" && frame.contentDocument?.readyState === "complete") frame.onload();
}

// The column roles selected for one file must not apply to the next.
function resetColumnMapping(form, fileName) {
  form.querySelector("#columns")?.remove();
  if (/\.(pao|inp)$/i.test(fileName)) form.elements.role.value = "histories";
  if (/\.zip$/i.test(fileName)) form.elements.role.value = "archive";
}

function markResponseColumns() {
  const [firstIndex, lastIndex] = queryAll("[data-range-end]").map((select) => select.selectedIndex).sort((left, right) => left - right);
  for (const select of queryAll("[name^=use-]").slice(firstIndex, lastIndex + 1)) if (select.length > 1) select.value = "responses";
}

function showFamilyPredictors() {
  const family = document.querySelector("[name=family]:checked")?.value;
  for (const fieldset of queryAll("[data-families]")) fieldset.hidden = !fieldset.dataset.families.split(" ").includes(family);
}

document.addEventListener("change", ({ target }) => {
  if (target.name === "family") showFamilyPredictors();
  if (target.id === "main") resetColumnMapping(target.form, target.files[0]?.name ?? "");
  if ("preview" in target.dataset && target.form.elements.main.files.length) submitUpload(target.form, { isPreview: true });
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.select) for (const checkbox of queryAll("[name=species]")) checkbox.checked = target.dataset.select === "all";
  if ("markResponses" in target.dataset) markResponseColumns();
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "upload") {
    event.target.inert = event.target.method === "post";
    return;
  }
  event.preventDefault();
  submitUpload(event.target, { isPreview: false });
});

addEventListener("pageshow", () => {
  for (const form of queryAll("form")) form.inert = false;
  showFamilyPredictors();
});

document.documentElement.classList.add("scripts-enabled");
document.querySelector(".field-errors")?.scrollIntoView({ block: "center" });
resizeReportFrame();
pollProgress();
