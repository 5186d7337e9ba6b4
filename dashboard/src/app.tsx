import { type ComponentType, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import "./style/base.css";
import "./style/parts.css";
import "./style/map.css";
import { takeToken } from "./api";
import { type Live, startFollowing, useLive } from "./live";
import { Empty, Notice, type ViewProps } from "./parts/common";
import { link, useRoute } from "./route";
import { FleetView } from "./views/fleet";
import { JobView } from "./views/job";
import { JobsView } from "./views/jobs";
import { QueuesView } from "./views/queues";
import { UsageView } from "./views/usage";
import { WhatIfView } from "./views/what-if";

const VIEWS: [path: string, title: string, View: ComponentType<ViewProps>][] = [
  ["fleet", "Fleet", FleetView],
  ["queues", "Queues", QueuesView],
  ["jobs", "Jobs", JobsView],
  ["usage", "Usage", UsageView],
  ["what-if", "What if", WhatIfView],
];

function ThemeChoice() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "light dark");
  useEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="light dark">System</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function Connection({ live }: { live: Live }) {
  const isStale = live.lost || live.trouble;
  return (
    <span class={isStale ? "connection bad" : "connection"} title={live.context}>
      {isStale ? "✕ Not live" : "● Live"} <span class="muted">{live.context}</span>
    </span>
  );
}

function focusSearch(event: KeyboardEvent) {
  if (event.key !== "/" || (event.target as Element).matches("input, textarea")) return;
  event.preventDefault();
  document.querySelector<HTMLElement>("[type=search]")?.focus();
}

function App() {
  const route = useRoute();
  const live = useLive();
  const [path, title, Listed] = VIEWS.find(([path]) => path === route.view) ?? [];
  const View = path === "jobs" && route.rest ? JobView : Listed;
  useEffect(() => {
    document.title = `${route.rest || title || "Not found"} · Slicegate`;
    scrollTo(0, 0);
  }, [title, route.rest]);
  return (
    <>
      <header>
        <a class="brand" href={link("fleet")}>
          <img src="/icon.svg" alt="" width="18" height="18" /> Slicegate
        </a>
        <nav class="tabs">
          {VIEWS.map(([to, name]) => (
            <a key={to} href={link(to)} aria-current={to === path ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <Connection live={live} />
        <ThemeChoice />
      </header>
      <main>
        {live.lost && <Notice bad>{live.lost} What you see may be out of date.</Notice>}
        {!live.lost && live.trouble && (
          <Notice bad>
            The connection to the cluster is lost, so what you see may be out of date: {live.trouble}
          </Notice>
        )}
        {View ? <View key={route.rest} live={live} route={route} /> : <Empty title="There is no such page" />}
      </main>
    </>
  );
}

takeToken();
startFollowing();
addEventListener("keydown", focusSearch);
render(<App />, document.body);
