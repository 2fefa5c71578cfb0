// Which Python each thread gets. The archives hold bytecode, and are imported from without unpacking.

export const appUrl = (path) => new URL(`../${path}`, import.meta.url).href;
// The build fills in the runtime's folder.
export const runtimeUrl = (path) => appUrl(`../{runtime}/${path}`);

const PACKAGES = {
  page: [appUrl("starwheel.zip"), runtimeUrl("codec.zip"), runtimeUrl("page.zip"), runtimeUrl("tzdata.zip")],
  wheel: [appUrl("starwheel.zip")],
  sheets: [appUrl("starwheel.zip"), ...["codec.zip", "page.zip", "tzdata.zip", "sheets.zip"].map(runtimeUrl)],
  soroban: [appUrl("soroban/starwheel.zip"), runtimeUrl("codec.zip"), runtimeUrl("sdk.zip")],
};

/** Call it before Pyodide loads. With stack switching, each `call_soon` waits for the event loop twice. */
export function forgoStackSwitching() {
  delete WebAssembly.Suspending;
}

export async function download(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return { name: url.split("/").pop(), bytes: new Uint8Array(await response.arrayBuffer()) };
}

// When one of these is missing, Pyodide hangs or fails without naming it.
const INTERPRETER = ["pyodide.asm.wasm", "python_stdlib.zip"].map((name) => runtimeUrl(`pyodide/${name}`));

export async function downloadPackages(thread) {
  const [archives] = await Promise.all([
    Promise.all(PACKAGES[thread].map((url) => download(url))),
    ...INTERPRETER.map((url) => download(url, { method: "HEAD" })),
  ]);
  return archives;
}

export function installPackages(pyodide, archives) {
  const sys = pyodide.pyimport("sys");
  for (const { name, bytes } of archives) {
    pyodide.FS.writeFile(`/lib/${name}`, bytes, { canOwn: true });
    sys.path.append(`/lib/${name}`);
  }
}
