// A setTimeout that a hidden tab does not throttle: the fallback's beat, and the watchdog's.
let timer;
onmessage = ({ data: delay }) => {
  clearTimeout(timer);
  timer = setTimeout(() => postMessage(0), Math.ceil(delay));
};
