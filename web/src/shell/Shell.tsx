import { useQuery } from "@tanstack/react-query";
import { Activity, Bug, Inbox, LogOut, Settings, Workflow } from "lucide-react";
import { Link, Navigate, Outlet, useLocation, useRouteError } from "react-router";
import { api, data } from "../api/client";
import { signOut } from "../api/session";
import { InboxCount } from "../inbox/InboxCount";
import { Button, Empty, Toasts } from "../ui";
import { CommandPalette } from "./CommandPalette";
import logo from "./logo.svg";

const PLACES = [
  { to: "/", label: "Workflows", icon: Workflow, role: "builder", here: /^\/(workflows|$)/ },
  { to: "/runs", label: "Runs", icon: Activity, role: "builder", here: /^\/runs/ },
  {
    to: "/inbox",
    label: "Inbox",
    icon: Inbox,
    role: "operator",
    here: /^\/inbox/,
    extra: <InboxCount />,
  },
  { to: "/settings", label: "Settings", icon: Settings, role: "admin", here: /^\/settings/ },
];

export function Shell() {
  const { pathname } = useLocation();
  const role = useQuery({ queryKey: ["me"], queryFn: () => data(api.GET("/api/me")) }).data?.role;
  // The server decides what a key may do. This only hides the doors that it would keep shut.
  const places = PLACES.filter((place) => !role || role === "admin" || role === place.role);
  if (role === "operator" && pathname === "/") return <Navigate to="/inbox" replace />;
  return (
    <div className="shell">
      <nav className="rail" aria-label="Main">
        <img src={logo} alt="Depute" width={28} height={28} />
        {places.map(({ to, label, icon: Icon, here, extra }) => (
          <Link key={to} to={to} aria-current={here.test(pathname) ? "page" : undefined}>
            <Icon />
            {label}
            {role && extra}
          </Link>
        ))}
        <span className="grow" />
        <button type="button" onClick={() => signOut()}>
          <LogOut />
          Sign out
        </button>
      </nav>
      <main>
        <Outlet />
      </main>
      <CommandPalette places={places} />
      <Toasts />
    </div>
  );
}

export function Crashed() {
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <Empty icon={Bug} title="This page hit a bug" actions={reload}>
      {String(useRouteError())}
    </Empty>
  );
}
