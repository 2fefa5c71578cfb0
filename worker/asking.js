// A worker that is started by its first question, and ended when it has been idle, to give its memory back.
const IDLE_MS = 120_000;

export function onDemand(start) {
  let worker, idle, waiting = 0;

  function end() {
    worker?.terminate();
    worker = undefined;
  }

  return async (question) => {
    clearTimeout(idle);
    waiting += 1;
    const asked = (worker ??= start());
    const listening = new AbortController();
    try {
      await asked.ready;
      return await new Promise((resolve, reject) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = (event) => resolve(event.data);
        asked.addEventListener("error", (event) => reject(new Error(event.message)), { signal: listening.signal });
        asked.postMessage(question, [port2]);
      });
    } catch (error) {
      if (worker === asked) end();
      throw error;
    } finally {
      listening.abort();
      if (--waiting === 0) idle = setTimeout(end, IDLE_MS);
    }
  };
}
