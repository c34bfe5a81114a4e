import "./shell.css";
import { Compass } from "lucide-react";
import { createBrowserRouter, Link, RouterProvider } from "react-router";
import { useSession } from "../api/session";
import { EditorPage } from "../editor/EditorPage";
import { InboxPage } from "../inbox/InboxPage";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { SettingsPage } from "../settings/SettingsPage";
import { Empty } from "../ui";
import { WorkflowsPage } from "../workflows/WorkflowsPage";
import { Crashed, Shell } from "./Shell";
import { SignIn } from "./SignIn";

const missing = (
  <Empty icon={Compass} title="There is no such page">
    <Link to="/">See the workflows</Link>
  </Empty>
);

// server/studio.py lists the first part of each address.
const pages = [
  { path: "/", element: <WorkflowsPage /> },
  { path: "/workflows/:id", element: <EditorPage /> },
  { path: "/runs", element: <RunsPage /> },
  { path: "/runs/:id", element: <RunPage /> },
  { path: "/inbox/:id?", element: <InboxPage /> },
  { path: "/settings", element: <SettingsPage /> },
  { path: "*", element: missing },
];

const router = createBrowserRouter([
  { element: <Shell />, children: [{ errorElement: <Crashed />, children: pages }] },
]);

export function App() {
  const key = useSession((session) => session.key);
  return key ? <RouterProvider key={key} router={router} /> : <SignIn />;
}
