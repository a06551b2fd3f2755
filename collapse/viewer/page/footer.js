// The footer: what is chosen now, how to undo each part of it, and what the colours mean.
import { commandLineOptions } from "./command_line.js";
import { stateKey, stateWords, threadName, threadNoun } from "./descriptions.js";
import { byId, make } from "./dom.js";
import { LISTED_STATES } from "./profile.js";
import { shortName } from "./short_name.js";
import { sumOf } from "./tally.js";
import { counted, formatDuration, formatShare, formatWeight } from "./amounts.js";
/** @import { Profile } from "./profile.js" */
/** @import { ViewStore } from "./view_store.js" */
/** @import { View } from "./view.js" */

/** @param {ViewStore} store */
function chips(store) {
  const { profile, view } = store;
  /** @type {(text: string, undo: Partial<View>) => HTMLElement[]} */
  const chip = (text, undo) => {
    const button = make("button", "", text);
    button.title = "Drop this choice";
    button.addEventListener("click", () => store.update(undo));
    return [button];
  };
  const chosen = view.threads.map((thread) => profile.threads[thread]);
  const count = new Set(chosen.map((thread) => thread.tid || thread)).size;
  const threads = count === 1 ? threadName(chosen[chosen.length - 1])
    : counted(count, threadNoun(chosen));
  const zoom = view.tab === "flame" && store.focus.func;
  return [
    ...(view.time ? chip(formatDuration(view.time[1] - view.time[0]), { time: null }) : []),
    ...(count ? chip(threads, { threads: [] }) : []),
    ...(zoom ? chip(`zoom: ${shortName(profile.funcs[zoom].name, 28)}`, { zoom: [] }) : []),
  ];
}

/** @param {Profile} profile */
function legend({ info, runs, funcs }) {
  if (info.compares) {
    return [["grown", "share grew"], ["shrunk", "share shrank"], ["grey", "no clear change"]]
      .map(([colour, meaning]) => make("span", "", make("i", `key ${colour}`), meaning));
  }
  const keys = LISTED_STATES.filter((state) => info.hasStates && runs.state.includes(state))
    .map((state) => make("span", "", stateKey(info, state), stateWords(info, state)));
  if (funcs.some((func) => func.language)) {
    keys.push(make("span", "", make("i", "key language"), "language's own frames"));
  }
  return keys;
}

/** @param {ViewStore} store */
export function attachFooter(store) {
  const { info, runs } = store.profile;
  const whole = sumOf(runs.weight);
  byId("status").hidden = false;
  byId("legend").replaceChildren(...legend(store.profile));
  store.onChange(() => {
    const { sum } = store.tally;
    const rest = info.compares ? store.view.side : `(${formatShare(sum, whole)})`;
    byId("chosen").replaceChildren(make("b", "", formatWeight(sum, info.unit)), ` ${rest}`);
    byId("chips").replaceChildren(...chips(store));
    const options = commandLineOptions(store.profile, store.view);
    byId("flags").textContent = options ?? "no options choose just these threads";
    byId("flags").classList.toggle("none", options === null);
  });
}
