// Each method calls `fire(index)` for each of the deadlines, which are in ascending order.
import { Cron } from "./croner.js";
import * as workerTimers from "./worker-timers.js";

const floor = new Worker("floor.js");
const opening = indexedDB.open("floor");
opening.onupgradeneeded = () => opening.result.createObjectStore("claims");
const database = await new Promise((resolve) => (opening.onsuccess = () => resolve(opening.result)));

const methods = {
  setTimeout: (times, fire) => times.forEach((at, index) => setTimeout(() => fire(index), at - Date.now())),
  "worker-timers": (times, fire) =>
    times.forEach((at, index) => workerTimers.setTimeout(() => fire(index), at - Date.now())),
  croner: (times, fire) => times.forEach((at, index) => new Cron(new Date(at), () => fire(index))),
  "Atomics.wait": (times, fire) => {
    floor.onmessage = ({ data }) => data.forEach(fire);
    floor.postMessage(times);
  },
  // The least that a scheduler must do if a run is on disk before it starts.
  "Atomics.wait + commit": (times, fire) => {
    floor.onmessage = ({ data }) => {
      const transaction = database.transaction("claims", "readwrite", { durability: "strict" });
      transaction.objectStore("claims").put(JSON.stringify(data), data[0]);
      transaction.oncomplete = () => data.forEach(fire);
      transaction.commit();
    };
    floor.postMessage(times);
  },
};

window.lateness = [];
window.arm = (method, first, span) => {
  const times = Array.from({ length: 1000 }, (_, index) => first + Math.floor((span * index) / 1000));
  const lateness = (window.lateness = []);
  methods[method](times, (index) => lateness.push(Date.now() - times[index]));
};
