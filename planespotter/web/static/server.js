// Requests to the server. A refusal becomes an Error with the server's own words.

async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. What you decided before this is saved.");
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
    throw new Error(Array.isArray(detail) ? detail[0].msg : detail);
  }
  return response;
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  return (await request(`${path}?${new URLSearchParams(given)}`)).json();
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export async function download(name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(`export/${name}`)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
