// A burst of calls comes through here, and each step from Python to JavaScript is slow, so this is one step.
const CONTENT_TYPE = "application/json";

/** `done` hears the serial, and then a failure's name, or "" with the status, the body and Retry-After. */
export function postJson(url, body, timeoutMs, serial, done) {
  const post = new URL(url).origin === location.origin ? toOwnOrigin : toAnother;
  post(url, body, timeoutMs, (...ending) => done(serial, ...ending));
}

// With `fetch`, a burst takes a third longer.
function toAnother(url, body, timeoutMs, end) {
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.setRequestHeader("Content-Type", CONTENT_TYPE);
  request.timeout = timeoutMs;
  request.onerror = () => end("unreadable");
  request.ontimeout = request.onabort = () => end("unanswered");
  request.onload = () => {
    // Chromium logs an error for each look at a header that the server has not exposed.
    const retryAfter = request.status === 200 ? null : request.getResponseHeader("Retry-After");
    end("", request.status, request.responseText, retryAfter ?? "");
  };
  request.send(body);
}

// XMLHttpRequest would send the site's cookies, which a proxy would pass on to the RPC provider.
function toOwnOrigin(url, body, timeoutMs, end) {
  const signal = AbortSignal.timeout(timeoutMs);
  fetch(url, { method: "POST", body, headers: { "Content-Type": CONTENT_TYPE }, credentials: "omit", signal })
    .then(async (reply) => ["", reply.status, await reply.text(), reply.headers.get("Retry-After") ?? ""])
    .catch(() => ["unanswered"])
    .then((ending) => end(...ending));
}
