// Which Python each thread gets. The archives hold bytecode, and are imported from without unpacking.

export const appUrl = (path) => new URL(`../${path}`, import.meta.url).href;
// The build fills in the runtime's folder.
export const runtimeUrl = (path) => appUrl(`../{runtime}/${path}`);

const PACKAGES = {
  page: [appUrl("starwheel.zip"), runtimeUrl("page.zip"), runtimeUrl("tzdata.zip")],
  wheel: [appUrl("starwheel.zip")],
  soroban: [appUrl("soroban/starwheel.zip"), runtimeUrl("sdk.zip")],
};

export async function download(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return { name: url.split("/").pop(), bytes: new Uint8Array(await response.arrayBuffer()) };
}

export const downloadPackages = (thread) => Promise.all(PACKAGES[thread].map((url) => download(url)));

export function installPackages(pyodide, archives) {
  const sys = pyodide.pyimport("sys");
  for (const { name, bytes } of archives) {
    pyodide.FS.writeFile(`/lib/${name}`, bytes, { canOwn: true });
    sys.path.append(`/lib/${name}`);
  }
}
