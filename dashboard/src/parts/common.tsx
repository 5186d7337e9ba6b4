import type { ComponentChildren } from "preact";
import type { Live } from "../live";
import { link, type Route, setOptions } from "../route";

export interface ViewProps {
  live: Live;
  route: Route;
}

interface Parent {
  children?: ComponentChildren;
}

export function Card({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }) {
  return (
    <section class="card" aria-label={title}>
      <div class="bar">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

export function Notice({ bad, children }: Parent & { bad?: boolean }) {
  return (
    <p class={bad ? "notice bad" : "notice"} role={bad ? "alert" : "status"}>
      {children}
    </p>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** In place of something that has not been read. `why` is set if it cannot be. */
export function Unread({ what, why }: { what: string; why?: string }) {
  return why ? (
    <Empty title={`The ${what} cannot be shown`}>{why}</Empty>
  ) : (
    <Empty title={`Reading the ${what}…`} />
  );
}

export function Scope({ live }: { live: Live }) {
  return live.scope ? <Notice>Only the jobs of namespace {live.scope} are shown.</Notice> : null;
}

export function Table({ headings, children }: Parent & { headings: string[] }) {
  return (
    <div class="wide">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} class={heading.startsWith(">") ? "number" : undefined}>
                {heading.replace(/^>/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Facts({ facts }: { facts: [string, ComponentChildren][] }) {
  const known = facts.filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([label, value], index) => (
        <div key={index}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Figure({ value, label }: { value: string; label: string }) {
  return (
    <div class="figure">
      <strong>{value}</strong>
      <span>{label}</span>
    </div>
  );
}

const PHASES: Record<string, [mark: string, tone: string]> = {
  Queued: ["◔", "warn"],
  Starting: ["◐", "info"],
  Running: ["▶", "good"],
  Restarting: ["↻", "warn"],
  Succeeded: ["✓", "good"],
  Failed: ["✕", "bad"],
  Ready: ["✓", "good"],
  NotReady: ["✕", "bad"],
};

export function Phase({ phase }: { phase: string }) {
  const [mark, tone] = PHASES[phase] ?? ["‖", "muted"];
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden>{mark}</span> {phase}
    </span>
  );
}

export const JobLink = ({ name }: { name: string }) => <a href={link(`jobs/${name}`)}>{name}</a>;

/** A list whose value is an option in the address. */
export function Choice(props: { label: string; name: string; value?: string; choices: [string, string][] }) {
  const { label, name, value = "", choices } = props;
  const all = choices.some(([one]) => one === value) ? choices : [...choices, [value, value]];
  return (
    <label>
      {label}{" "}
      <select
        aria-label={label}
        value={value}
        onChange={(event) => setOptions({ [name]: event.currentTarget.value })}
      >
        {all.map(([one, text]) => (
          <option key={one} value={one}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
