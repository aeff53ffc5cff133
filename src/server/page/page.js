// The page's controls, and its calls of the server. URLs are relative, for a proxy's sake.
import { Panes, element } from "./panes.js";

const byId = (id) => document.getElementById(id);
const source = byId("source");
const from = byId("source-language");
const into = byId("target-language");
const panes = new Panes(source, byId("mirror"), byId("target"));

let languages = [];
let typingPause = 0;
let detected = null;
// The lines that are translated already, and the settings with which they were.
let results = new Map();
let settingsOfResults = "";
let timer;
let running = new AbortController();

async function call(path, body, signal) {
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: isJson ? { "Content-Type": "application/json" } : {},
    body: isJson ? JSON.stringify({ ...body, api_key: byId("key").value }) : body,
    signal,
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server has answered with status ${response.status}.`);
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The server has stopped before the end of the text.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    const events = lines.map((line) => JSON.parse(line));
    yield events.filter((event) => "index" in event);
    if (events.at(-1)?.error) throw new Error(events.at(-1).error);
    if (events.at(-1)?.done) return;
  }
}

function glossary() {
  const rows = byId("glossary").value.split("\n").filter((row) => row.trim());
  return Object.fromEntries(rows.map((row) => {
    const [term, translation = ""] = row.includes("\t") ? row.split("\t") : row.split(/=(.*)/);
    return [term.trim(), translation.trim()];
  }));
}

const languageOf = (code) => languages.find((own) => own.code === code);
const sourceCode = () => (from.value === "auto" ? detected : from.value);

function showLanguages() {
  const targets = from.value === "auto" ? languages.flatMap((own) => own.targets) : languageOf(from.value).targets;
  const chosen = into.value;
  const choices = languages.filter((own) => targets.includes(own.code));
  into.replaceChildren(...choices.map((own) => new Option(own.name, own.code, false, own.code === chosen)));
}

function showError(message) {
  Object.assign(byId("error"), { textContent: message, hidden: !message });
}

function show() {
  const blank = { translatedText: "" };
  panes.show(source.value.split("\n"), (line) => (line.trim() ? results.get(line) : blank));
  const warnings = panes.warnings;
  const list = byId("warnings");
  // A screen reader would read them out again.
  if (list.textContent !== warnings.join("")) list.replaceChildren(...warnings.map((own) => element("li", own)));
  from.options[0].text = languageOf(detected) ? `${languageOf(detected).name}, detected` : "Detect the language";
  byId("swap").disabled = !languageOf(into.value)?.targets.includes(sourceCode());
  byId("copy").disabled = !panes.isComplete || !panes.translation.trim();
  byId("target").lang = into.value;
}

// Only the lines that have changed are sent, so the language is told from the whole text first.
// Otherwise the server chooses among the languages that lead to the target.
async function translateMissingLines(signal) {
  let language = from.value;
  if (from.value === "auto" && source.value.trim()) {
    const [best] = await (await call("detect", { q: source.value }, signal)).json();
    const leadsToTarget = languageOf(best.language)?.targets.includes(into.value);
    if (best.confidence > 50) detected = best.language;
    if (best.confidence > 50 && leadsToTarget) language = detected;
  } else {
    detected = null;
  }
  const settings = { source: language, target: into.value, glossary: glossary() };
  const lines = new Set(source.value.split("\n").filter((line) => line.trim()));
  const isSame = settingsOfResults === JSON.stringify(settings);
  settingsOfResults = JSON.stringify(settings);
  results = new Map([...results].filter(([line]) => isSame && lines.has(line)));
  show();
  const q = [...lines].filter((line) => !results.has(line));
  if (!q.length) return;
  const response = await call("translate", { ...settings, q, stream: true, spans: true }, signal);
  for await (const events of eventsOf(response)) {
    signal.throwIfAborted();
    for (const event of events) {
      results.set(q[event.index], event);
      if (lines.size === 1) detected = event.detectedLanguage?.language ?? detected;
    }
    show();
  }
}

async function translate() {
  running = new AbortController();
  const { signal } = running;
  byId("status").textContent = "Translating…";
  const error = await translateMissingLines(signal).then(() => "", (cause) => cause.message);
  if (signal.aborted) return;
  showError(error);
  byId("status").textContent = "";
}

function translateAfter(milliseconds) {
  running.abort();
  clearTimeout(timer);
  timer = setTimeout(translate, milliseconds);
}

async function translateDocument(file) {
  const item = element("li", `Translating ${file.name}…`);
  byId("documents").prepend(item);
  const form = new FormData();
  const fields = { source: from.value, target: into.value, api_key: byId("key").value };
  for (const entry of Object.entries({ ...fields, glossary: JSON.stringify(glossary()), file })) form.set(...entry);
  try {
    const { translatedFileUrl, warnings = [] } = await (await call("translate_file", form)).json();
    // The page keeps the file, so that its link outlasts the server's.
    const download = await call(`download_file/${translatedFileUrl.split("/").pop()}`);
    const name = decodeURIComponent(download.headers.get("Content-Disposition").split("''").pop());
    const link = element("a", `Download ${name}`);
    Object.assign(link, { href: URL.createObjectURL(await download.blob()), download: name });
    const list = element("ul");
    for (const { message } of warnings) list.append(element("li", message, "warning"));
    item.replaceChildren(link, list);
  } catch (error) {
    const message = error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`;
    Object.assign(item, { textContent: message, className: "failed" });
  }
}

function listen() {
  source.addEventListener("input", (event) => {
    // The server counts characters after it has composed their accents.
    const composed = source.value.normalize();
    if (!event.isComposing && composed !== source.value) {
      const caret = source.value.slice(0, source.selectionStart).normalize().length;
      source.value = composed;
      source.setSelectionRange(caret, caret);
    }
    show();
    translateAfter(typingPause);
  });
  for (const id of ["glossary", "key"]) byId(id).addEventListener("input", () => translateAfter(typingPause));
  from.addEventListener("change", showLanguages);
  for (const choice of [from, into]) choice.addEventListener("change", () => translateAfter(0));
  byId("swap").addEventListener("click", () => {
    const target = sourceCode();
    if (panes.isComplete) source.value = panes.translation;
    from.value = into.value;
    showLanguages();
    into.value = target;
    translateAfter(0);
  });
  byId("copy").addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(panes.translation);
      byId("status").textContent = "Copied.";
    } catch {
      // Without HTTPS, only a page on this machine may use the clipboard.
      getSelection().selectAllChildren(byId("target"));
      byId("status").textContent = "The translation is selected for you to copy.";
    }
  });

  byId("choose").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    translateDocument(target.files[0]);
    target.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") [...event.dataTransfer.files].forEach(translateDocument);
    });
  }
}

async function start() {
  const answers = ["languages", "frontend/settings"].map(async (path) => (await call(path)).json());
  const [all, settings] = await Promise.all(answers);
  languages = all.sort((a, b) => a.name.localeCompare(b.name));
  typingPause = settings.frontendTimeout;
  const sources = languages.filter((own) => own.targets.length);
  from.append(new Option("", "auto"), ...sources.map((own) => new Option(own.name, own.code)));
  if (sources.length === 1) from.value = sources[0].code;
  showLanguages();
  into.value = settings.language.target.code;
  byId("key-field").hidden = !settings.keyRequired;
  byId("file").accept = settings.supportedFilesFormat.join(",");
  listen();
  translateAfter(0);
}

start().catch((error) => showError(error.message));
