import { Activity, Bug, Inbox, LogOut, Settings, Workflow } from "lucide-react";
import { Link, Outlet, useLocation, useRouteError } from "react-router";
import { signOut } from "../api/session";
import { InboxCount } from "../inbox/InboxCount";
import { Button, Empty, Toasts } from "../ui";
import { CommandPalette } from "./CommandPalette";
import logo from "./logo.svg";

const PLACES = [
  { to: "/", label: "Workflows", icon: Workflow, here: /^\/(workflows|$)/ },
  { to: "/runs", label: "Runs", icon: Activity, here: /^\/runs/ },
  { to: "/inbox", label: "Inbox", icon: Inbox, here: /^\/inbox/, extra: <InboxCount /> },
  { to: "/settings", label: "Settings", icon: Settings, here: /^\/settings/ },
];

export function Shell() {
  const { pathname } = useLocation();
  return (
    <div className="shell">
      <nav className="rail" aria-label="Main">
        <img src={logo} alt="Depute" width={28} height={28} />
        {PLACES.map(({ to, label, icon: Icon, here, extra }) => (
          <Link key={to} to={to} aria-current={here.test(pathname) ? "page" : undefined}>
            <Icon />
            {label}
            {extra}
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
      <CommandPalette places={PLACES} />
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
