// Calls to rosmon.

import { parse } from "./dom.js";

const PATIENCE_MS = 8000;

export class Refusal extends Error {
  /** @param {number} status @param {{error?: string}} body */
  constructor(status, body) {
    super(body.error ?? `status ${status}`);
    this.status = status;
  }
}

/** It lasts as long as the tab, and is never part of a request's address. */
export const token = {
  get: () => sessionStorage.getItem("token"),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** @param {string} path @param {RequestInit} options */
async function request(path, options = {}) {
  const headers = { Authorization: `Bearer ${token.get()}` };
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

/** @param {string} path */
export async function get(path) {
  const response = await request(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return parse(await response.text());
}

/** @param {string} method @param {string} path @param {string} [body] @param {AbortSignal} [signal] */
export async function send(method, path, body, signal) {
  return parse(await (await request(path, { method, body, signal })).text());
}

/**
 * Gives a stream's lines, as many at a time as have come.
 * @param {string} path @param {AbortSignal} signal
 */
export async function* follow(path, signal) {
  const reader = (await request(path, { signal })).body
    ?.pipeThrough(new TextDecoderStream())
    .getReader();
  let unfinished = "";
  while (reader) {
    const { value } = await reader.read();
    if (value === undefined) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.map(parse);
  }
}
