// The least that any scheduler in a worker must do: sleep to the deadline, and post what is due.
const cell = new Int32Array(new SharedArrayBuffer(4));
onmessage = ({ data: times }) => {
  for (let next = 0; next < times.length; ) {
    Atomics.wait(cell, 0, 0, times[next] - Date.now());
    const due = [];
    for (const now = Date.now(); times[next] <= now; ) due.push(next++);
    if (due.length) postMessage(due);
  }
};
