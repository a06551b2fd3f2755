// The toolbar, the header's buttons, and the keys that work anywhere.
import { byId, dispatchKey } from "./dom.js";
import { exportFolded } from "./folded.js";
import { matchedWeight, sumOf } from "./tally.js";
import { hideTooltip } from "./tooltip.js";
import { counted, formatShare, formatWeight } from "./wording.js";
/** @import { Session } from "./session.js" */

/**
 * Ties a group of buttons to the field of the view that takes their values.
 * @param {Session} session
 * @param {string} id
 * @param {"tab" | "state" | "side"} field
 */
function attachSwitch(session, id, field) {
  for (const button of byId(id).querySelectorAll("button")) {
    button.addEventListener("click", () => session.update({ [field]: button.value }));
    session.onChange(() =>
      button.setAttribute("aria-pressed", String(session.view[field] === button.value)));
  }
}

/** @param {Session} session */
function attachTheme(session) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  system.addEventListener("change", () => session.redraw());
  session.onChange(() => {
    dataset.theme = session.view.theme || (system.matches ? "dark" : "light");
    byId("theme").textContent = dataset.theme === "dark" ? "Light" : "Dark";
  });
  byId("theme").addEventListener("click", () =>
    session.update({ theme: dataset.theme === "dark" ? "light" : "dark" }));
}

/** @param {Session} session */
function describeMatches({ profile, tree, tally, view, matches }) {
  if (!matches) return view.search ? "Not a regular expression" : "";
  const weight = matchedWeight(tree, tally, matches);
  if (!weight) return "No match";
  return `${formatShare(weight, tally.sum)} matched (${formatWeight(weight, profile.info.unit)})`;
}

/** @param {Session} session */
function attachSearch(session) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => session.adjust({ search: input.value }));
  input.addEventListener("keydown", (event) => dispatchKey(event, {
    Enter: () => focusPanel(session),
    Escape: () => {
      session.update({ search: "" });
      focusPanel(session);
    },
  }));
  session.onChange(() => {
    if (input.value !== session.view.search) input.value = session.view.search;
    byId("matched").textContent = describeMatches(session);
  });
}

/** @param {Session} session */
function whyEmpty({ profile: { info, runs }, view, weights }) {
  if (!runs.weight.length) {
    const dropped = formatWeight(info.filtered, info.unit);
    return `This profile has no samples${info.filtered ? `: its filters dropped ${dropped}` : ""}.`;
  }
  const threads = weights.seen.all.length;
  if (info.compares) return `Nothing like this was sampled ${view.side}.`;
  if (!threads) return "There are no samples in this choice of time and threads.";
  return `Of the ${counted(threads, "thread")} sampled here, none was ${view.state}.`;
}

/** @param {Session} session */
function drawPanels(session) {
  const { view, weights, tally, profile } = session;
  const shown = tally.sum ? view.tab : "nothing";
  hideTooltip();
  for (const panel of ["flame", "table", "nothing"]) byId(panel).hidden = panel !== shown;
  byId("nothing").textContent = tally.sum ? "" : whyEmpty(session);
  byId("invert").hidden = view.tab !== "flame";
  byId("invert").setAttribute("aria-pressed", String(view.invert));
  byId("syscalls").setAttribute("aria-pressed", String(view.syscalls));
  if (!profile.info.hasStates) return;
  const all = sumOf(weights.all);
  const [running, waiting] = byId("states").querySelectorAll("small");
  running.textContent = formatShare(sumOf(weights.running), all);
  waiting.textContent = formatShare(sumOf(weights.waiting), all);
}

/** @param {Session} session */
export function focusPanel(session) {
  byId(session.view.tab === "flame" ? "flame-scroller" : "functions").focus();
}

/** @param {Session} session */
function dropLastChoice(session) {
  const { search, zoom, tab, time, range, threads } = session.view;
  if (search) session.update({ search: "" });
  else if (zoom.length && tab === "flame") session.update({ zoom: [] });
  else if (time || range) session.update({ time: null, range: null });
  else if (threads.length) session.update({ threads: [] });
}

/** @param {Session} session */
function attachKeys(session) {
  /** @type {(selector: string) => () => void} */
  const press = (selector) => () => {
    const button = document.querySelector(selector);
    if (button instanceof HTMLElement && !button.closest("[hidden]")) button.click();
  };
  /** @type {(tab: "flame" | "table") => () => void} */
  const turnTo = (tab) => () => {
    session.update({ tab });
    focusPanel(session);
  };
  addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement || byId("help").hasAttribute("open")) return;
    dispatchKey(event, {
      a: press("[value=all]"),
      r: press("[value=running]"),
      w: press("[value=waiting]"),
      b: press("#sides [aria-pressed=false]"),
      f: turnTo("flame"),
      t: turnTo("table"),
      i: press("#invert"),
      s: press("#syscalls"),
      z: press("#magnify"),
      e: press("#export"),
      d: press("#theme"),
      "?": press("#help-button"),
      "/": () => byId("search").focus(),
      Escape: () => dropLastChoice(session),
    });
  });
}

/**
 * Call this before the panels are made: they measure what it shows and hides.
 * @param {Session} session
 */
export function attachControls(session) {
  const { info, runs } = session.profile;
  byId("toolbar").hidden = false;
  byId("states").hidden = !info.hasStates;
  byId("sides").hidden = !info.compares;
  byId("syscalls").hidden = !runs.wait.some(Boolean);
  attachTheme(session);
  attachSwitch(session, "tabs", "tab");
  attachSwitch(session, "states", "state");
  attachSwitch(session, "sides", "side");
  attachSearch(session);
  attachKeys(session);
  /** @type {Record<string, () => void>} */
  const actions = {
    invert: () => session.update({ invert: !session.view.invert, zoom: [] }),
    syscalls: () => session.update({ syscalls: !session.view.syscalls }),
    export: () => exportFolded(session),
    "help-button": () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  session.onChange(() => drawPanels(session));
}
