import { useEffect, useState } from "preact/hooks";

const TOKEN = "token";
const HEAD_BYTES = 3;
const EXIT_CHANNEL = 2;

/** Unlike a cookie, stored values are not sent to other ports of this machine. */
export function takeToken(): void {
  const given = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!given) return;
  localStorage.setItem(TOKEN, given);
  history.replaceState(null, "", "#/fleet");
}

export const token = () => localStorage.getItem(TOKEN);

export type Parameters = Record<string, string | number | undefined>;

export function query(parameters: Parameters): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}

export class Refusal extends Error {}

export async function ask(path: string, parameters: Parameters, options: RequestInit): Promise<Response> {
  const headers = { Authorization: `Bearer ${token()}` };
  const response = await fetch(`/api/${path}?${query(parameters)}`, { ...options, headers });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const explain = (error: unknown) =>
  error instanceof Refusal ? error.message : "The connection to kubectl tpu dashboard is lost.";

/** Runs one of the plugin's commands, and returns its exit status. */
export async function stream(
  command: string,
  parameters: Parameters,
  options: RequestInit,
  print: (text: string, isNote: boolean) => void,
): Promise<number> {
  const response = await ask(`run/${command}`, parameters, { ...options, method: "POST" });
  const reader = response.body?.getReader();
  const decoders = [new TextDecoder(), new TextDecoder()];
  let rest = new Uint8Array();
  for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
    const bytes = new Uint8Array(rest.length + read.value.length);
    bytes.set(rest);
    bytes.set(read.value, rest.length);
    for (rest = bytes; rest.length >= HEAD_BYTES; ) {
      const [channel = 0, high = 0, low = 0, status = 0] = rest;
      const end = HEAD_BYTES + high * 256 + low;
      if (rest.length < end) break;
      if (channel === EXIT_CHANNEL) return status;
      const text = decoders[channel]?.decode(rest.subarray(HEAD_BYTES, end), { stream: true });
      if (text) print(text, channel > 0);
      rest = rest.subarray(end);
    }
  }
  throw new Error("the command was cut off");
}

export interface Result {
  ok: boolean;
  output: string;
  notes: string;
}

export async function run(
  command: string,
  parameters: Parameters,
  options: RequestInit = {},
): Promise<Result> {
  const result = { ok: false, output: "", notes: "" };
  try {
    const status = await stream(command, parameters, options, (text, isNote) => {
      result[isNote ? "notes" : "output"] += text;
    });
    const notes = result.notes.replace(/^error: |^See 'kubectl tpu .*/gm, "").trim();
    return { ...result, ok: status === 0, notes };
  } catch (error) {
    return { ...result, notes: explain(error) };
  }
}

/** The command's result. It runs again when `version` changes, and every `seconds`. */
export function useCommand(command: string, parameters: Parameters, seconds: number, version = "") {
  const id = `${command}?${query(parameters)}`;
  const [last, setLast] = useState<{ id: string; result: Result }>();
  useEffect(() => {
    const stop = new AbortController();
    let timer = 0;
    const refresh = async () => {
      const result = await run(command, parameters, { signal: stop.signal });
      if (stop.signal.aborted) return;
      setLast({ id, result });
      timer = setTimeout(refresh, 1000 * (result.ok ? seconds : Math.min(seconds, 10)));
    };
    refresh();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [id, version]);
  return last?.id === id ? last.result : undefined;
}

export const parsed = <T>(result?: Result) => (result?.ok ? (JSON.parse(result.output) as T) : undefined);

export function named(key: string): Parameters {
  const [namespace, name] = key.split("/");
  return { namespace, name };
}
