import { useEffect, useState } from "preact/hooks";
import { type Parameters, query, takeToken } from "./api";

export interface Route {
  view: string;
  /** The rest of the path, such as a job's namespace and name. */
  rest: string;
  options: Record<string, string | undefined>;
}

export function currentRoute(): Route {
  const [path = "", search] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...rest] = path.split("/");
  return {
    view: view || "fleet",
    rest: rest.join("/"),
    options: Object.fromEntries(new URLSearchParams(search)),
  };
}

export const link = (path: string, options: Parameters = {}) =>
  `#/${path}?${query(options)}`.replace(/\?$/, "");

/** Changes options of this view, without an entry in the browser's history. */
export function setOptions(changes: Parameters): void {
  const { view, rest, options } = currentRoute();
  location.replace(link(rest ? `${view}/${rest}` : view, { ...options, ...changes }));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => {
      takeToken();
      setRoute(currentRoute());
    };
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
