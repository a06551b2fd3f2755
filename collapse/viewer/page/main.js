// Reads the profile that the page holds, and puts the parts of the page together.
import { attachControls, recoverFocus } from "./controls.js";
import { byId } from "./dom.js";
import { FlameView } from "./flame_view.js";
import { attachFooter } from "./footer.js";
import { FunctionTable } from "./function_table.js";
import { drawHeader } from "./header.js";
import { unpackProfile } from "./profile.js";
import { ViewStore } from "./view_store.js";
import { Timeline } from "./timeline.js";

async function openPage() {
  const profile = await unpackProfile(JSON.parse(byId("data").textContent ?? ""));
  const store = new ViewStore(profile);
  drawHeader(profile);
  attachControls(store);
  attachFooter(store);
  if (profile.info.hasTimes && profile.threads.length) new Timeline(store);
  new FlameView(store);
  new FunctionTable(store);
  store.onChange(recoverFocus);
  store.redraw();
}

openPage().then(() => document.body.classList.add("ready"), (error) => {
  byId("failure").hidden = false;
  byId("failure").textContent =
    `Cannot show this profile; the file may be damaged, or the browser too old. ${error}`;
  throw error;
});
