// Requests to the server. A refusal becomes an Error with the server's own words.

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. What you decided before this is saved.");
  });
  if (!response.ok) {
    const { detail, ...more } = await response.json().catch(() => ({ detail: response.statusText }));
    throw Object.assign(new Error(detail), more);
  }
  return response;
}

export const get = async (path, query) => (await request(url(path, query))).json();

export async function post(path, body = {}, query = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(url(path, query), { method: "POST", headers, body: JSON.stringify(body) })).json();
}

// Returns what the server has to say about anything that the file leaves out.
export async function download(name) {
  const [link, response] = [document.createElement("a"), await request(url(`export/${name}`))];
  link.href = URL.createObjectURL(await response.blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
  return decodeURIComponent(response.headers.get("X-Warning"));
}
