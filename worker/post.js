// A burst of calls comes through here, and each step from Python to JavaScript is slow, so this is one step.
// With `fetch` in place of XMLHttpRequest, such a burst takes a third longer.

/** `done` hears the serial, the name of the event that ended the request, and what could be read of a reply. */
export function postJson(url, body, timeoutMs, serial, done) {
  const request = new XMLHttpRequest();
  request.open("POST", url);
  request.setRequestHeader("Content-Type", "application/json");
  request.timeout = timeoutMs;
  request.onload = request.onerror = request.ontimeout = request.onabort = ({ type }) => {
    const retryAfter = request.status === 200 ? null : request.getResponseHeader("Retry-After");
    done(serial, type, request.status, request.responseText, retryAfter ?? "");
  };
  request.send(body);
}
