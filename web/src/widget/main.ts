/** The chat widget: one script tag, which draws into a shadow root of its own. */
import { element, markdown } from "../lib/markdown";
import { Chat } from "./chat";
import { connect } from "./server";
import styles from "./widget.css?inline";

const script = document.currentScript as HTMLScriptElement;
const { tokenUrl, title = "Chat", greeting, theme = "" } = script.dataset;
if (!tokenUrl) throw new Error("Depute's script tag needs a data-token-url.");

const phone = matchMedia("(max-width: 520px), (max-height: 480px)");

/** Kept for the life of the tab. A browser may refuse storage, and the chat works without it. */
function remember(name: "open" | "seen", value?: string) {
  try {
    const key = `depute:${tokenUrl}:${name}`;
    if (value !== undefined) sessionStorage.setItem(key, value);
    return sessionStorage.getItem(key);
  } catch {
    return null;
  }
}

function button(name: string, label: string, drawing: string, type = "button") {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg!.setAttribute("viewBox", "0 0 24 24");
  svg!.appendChild(path!).setAttribute("d", drawing);
  return element("button", { class: name, type, "aria-label": label }, svg!);
}

const bubble = (role: string, text: string) =>
  element(
    "div",
    { class: `bubble ${role}`, dir: "auto" },
    element("span", { class: "who" }, role === "user" ? "You: " : `${title}: `),
    ...(role === "user" ? [text] : markdown(text)),
  );

const launcher = button(
  "launcher",
  `Open ${title}`,
  "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
);
const closer = button("close", "Close", "M6 6l12 12M18 6L6 18");
const sender = button("send", "Send", "M12 19V5M6 11l6-6 6 6", "submit");
const input = element("textarea", {
  rows: "1",
  dir: "auto",
  "aria-label": "Message",
  placeholder: "Write a message",
  enterkeyhint: "send",
});
const form = element("form", {}, input, sender);
const log = element("div", { role: "log" });
// A screen reader is told each reply once, when it joins the log, and not piece by piece.
const turn = element("div", { "aria-hidden": "true" });
const notice = element("p", { class: "notice", role: "status" });
const opening = greeting ? [bubble("assistant", greeting)] : [];
const scroller = element(
  "section",
  { tabindex: "0", "aria-label": "Messages" },
  ...opening,
  log,
  turn,
  notice,
);
const heading = element("div", { class: "head" }, element("h2", {}, title), closer);
const panel = element("dialog", { "aria-label": title }, heading, scroller, form);
const typing = element(
  "div",
  { class: "bubble assistant typing" },
  element("i"),
  element("i"),
  element("i"),
);

const chat = new Chat(connect(new URL(".", script.src), tokenUrl), draw);
const drawn = new Map<number, Element>();

function draw() {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  const ids = new Set(chat.messages.map((message) => message.id));
  for (const [id, shown] of drawn) if (!ids.has(id) && drawn.delete(id)) shown.remove();
  for (const { id, role, content } of chat.messages)
    if (!drawn.has(id)) drawn.set(id, log.appendChild(bubble(role, content)));
  const { draft, unconfirmed } = chat;
  turn.replaceChildren(
    ...(unconfirmed ? [bubble("user", unconfirmed)] : []),
    ...(draft === undefined ? [] : [draft ? bubble("assistant", draft) : typing]),
  );
  if (notice.textContent !== chat.notice) notice.textContent = chat.notice;
  sender.setAttribute("aria-disabled", `${draft !== undefined}`);
  if (panel.open && chat.lastId) remember("seen", `${chat.lastId}`);
  const unread = chat.lastId > Number(remember("seen") ?? Infinity);
  launcher.classList.toggle("unread", unread);
  launcher.setAttribute("aria-label", `Open ${title}${unread ? ", new message" : ""}`);
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** A page asks nothing of any server until its chat is used. Hidden tabs give up their stream. */
function keepUp() {
  if (!document.hidden && (panel.open || remember("seen"))) void chat.watch();
  else chat.rest();
}

function opened() {
  remember("open", "yes");
  draw();
  scroller.scrollTop = scroller.scrollHeight;
  keepUp();
}

launcher.onclick = () => {
  if (phone.matches) panel.showModal();
  else panel.show();
  input.focus();
  opened();
};
closer.onclick = () => panel.close();
panel.onclose = () => (remember("open", ""), launcher.focus());
panel.onkeydown = (event) => {
  event.stopPropagation(); // the page's own shortcuts cannot tell that a field has the focus
  if (event.isComposing) return;
  if (event.key === "Escape") panel.close();
  if (event.key === "Enter" && !event.shiftKey && event.target === input) {
    event.preventDefault();
    form.requestSubmit();
  }
};
form.onsubmit = async (event) => {
  event.preventDefault();
  const text = input.value.trim();
  if (!text || chat.draft !== undefined) return;
  input.value = "";
  input.focus();
  const sending = chat.send(text);
  scroller.scrollTop = scroller.scrollHeight;
  if (!(await sending)) input.value = [text, input.value].filter(Boolean).join("\n");
};

/** A phone's keyboard covers the page without resizing it. */
function fitKeyboard() {
  panel.style.setProperty("--height", `${visualViewport!.height * visualViewport!.scale}px`);
  panel.style.setProperty(
    "--top",
    `${visualViewport!.scale > 1 ? 0 : visualViewport!.offsetTop}px`,
  );
}

function mount() {
  const host = document.body.appendChild(document.createElement("depute-chat"));
  const root = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet(); // unlike <style>, no content security policy forbids it
  sheet.replaceSync(styles);
  root.adoptedStyleSheets = [sheet];
  root.append(element("div", { class: "root", "data-theme": theme }, panel, launcher));
  document.addEventListener("visibilitychange", keepUp);
  for (const type of ["resize", "scroll"]) visualViewport?.addEventListener(type, fitKeyboard);
  panel.open = Boolean(remember("open")) && !phone.matches; // without taking the page's focus
  if (panel.open) opened();
  else keepUp();
}

if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
else mount();
