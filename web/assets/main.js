import { startControls } from "./controls.js";
import { startLive } from "./live.js";
import { LogViewer } from "./log.js";

document.documentElement.dataset.scripted = "";
customElements.define("weft-log", LogViewer);
startControls();
startLive();
