import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { explain, named, stream, useCommand } from "../api";
import { Card, Empty } from "./common";

const MOST_CHARACTERS = 200_000;
const RETRY_MS = 5000;

/** Without a terminal's colours, and with a mark for every other control character. */
const readable = (text: string) =>
  text
    .replace(/\p{Cc}\[[\d;]*m/gu, "")
    .replace(/\r\n?/g, "\n")
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, "�");

/** It stays at the end, unless the reader has scrolled up. */
function LogText({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  const last = box.current;
  const wasAtEnd = !last || last.scrollTop + last.clientHeight >= last.scrollHeight - 20;
  useLayoutEffect(() => {
    if (wasAtEnd) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  return (
    <pre class="log" ref={box}>
      {readable(text)}
    </pre>
  );
}

/** A browser has only six connections to one server, so a hidden tab gives its own up. */
function useVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

export function LiveLog({ job, worker, isFinished }: { job: string; worker?: string; isFinished: boolean }) {
  const [text, setText] = useState("");
  const [tries, setTries] = useState(0);
  const isVisible = useVisible();
  useEffect(() => {
    if (!isVisible) return;
    const stop = new AbortController();
    let [all, timer] = ["", 0];
    const print = (more: string) => {
      all = (all + more).slice(-MOST_CHARACTERS);
      setText(all);
    };
    setText("");
    stream("logs", { ...named(job), worker }, { signal: stop.signal }, print)
      .catch((error) => stop.signal.aborted || print(`\n${explain(error)}`))
      .then((status) => {
        if (status !== 0 && !stop.signal.aborted) timer = setTimeout(() => setTries(tries + 1), RETRY_MS);
      });
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [job, worker, isFinished, isVisible, tries]);
  return text ? <LogText text={text} /> : <Empty title="Nothing has been printed yet" />;
}

export function KeptLog({ job, attempt }: { job: string; attempt: number }) {
  const kept = useCommand("kept-log", { ...named(job), attempt }, 60);
  return (
    <Card title={`The log of attempt ${attempt}, which failed`}>
      <p class="muted">{kept?.notes}</p>
      {kept?.output && <LogText text={kept.output} />}
    </Card>
  );
}
