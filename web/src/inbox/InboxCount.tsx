import "./inbox.css";
import { useTasks } from "./queries";

/** Sits inside the navigation's Inbox link, which is `position: relative`. */
export function InboxCount() {
  const { query, tasks } = useTasks("open");
  if (!tasks?.length) return null;
  return (
    <span className="inbox-count">
      {tasks.length}
      {query.hasNextPage && "+"}
      <span className="sr-only"> open</span>
    </span>
  );
}
