// The least that a burst of calls must do: hand 50 requests to the browser. It posts how long that took.
onmessage = ({ data: url }) => {
  const began = Date.now();
  for (let sent = 0; sent < 50; sent++) {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader("Content-Type", "application/json");
    request.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "getHealth" }));
  }
  postMessage(Date.now() - began);
};
