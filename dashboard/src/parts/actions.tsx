import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { named, type Result, run } from "../api";
import { link } from "../route";
import type { Action, Job, JobPage } from "../types";

const TITLES: Record<Action, string> = {
  suspend: "Suspend",
  resume: "Resume",
  restart: "Restart",
  delete: "Delete",
};

function Confirmation(props: {
  action: Action;
  job: Job;
  unsaved?: string;
  onAnswer: (yes: boolean) => void;
}) {
  const { action, job, unsaved, onAnswer } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      onClose={() => onAnswer(dialog.current?.returnValue === "yes")}
    >
      <h2 id="question">
        {TITLES[action]} {job.key}?
      </h2>
      <p>{unsaved}</p>
      {action === "delete" && <p>This deletes the {job.kind}, and cannot be undone.</p>}
      <div class="bar end">
        <button type="button" onClick={() => dialog.current?.close()}>
          Cancel
        </button>
        <button type="button" class="danger" onClick={() => dialog.current?.close("yes")}>
          {TITLES[action]}
        </button>
      </div>
    </dialog>
  );
}

export function Actions({
  job,
  page,
  onResult,
}: {
  job: Job;
  page: JobPage;
  onResult: (result: Result) => void;
}) {
  const [asked, setAsked] = useState<Action>();
  const [isBusy, setBusy] = useState(false);
  const act = async (action: Action) => {
    setBusy(true);
    const result = await run(action, named(job.key));
    setBusy(false);
    onResult(result);
    if (result.ok && action === "delete") location.assign(link("jobs"));
  };
  const answer = (yes: boolean) => {
    if (yes && asked) act(asked);
    setAsked(undefined);
  };
  return (
    <div class="bar end">
      {page.actions.map((action) => (
        <button
          key={action}
          type="button"
          disabled={isBusy}
          onClick={() => (action === "delete" || page.unsaved ? setAsked(action) : act(action))}
        >
          {TITLES[action]}
        </button>
      ))}
      {asked && <Confirmation action={asked} job={job} unsaved={page.unsaved} onAnswer={answer} />}
    </div>
  );
}
