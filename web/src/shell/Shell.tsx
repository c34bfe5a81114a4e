import { Activity, Bug, Inbox, KeyRound, LogOut, Settings, Workflow } from "lucide-react";
import { Link, Navigate, Outlet, useLocation, useRouteError } from "react-router";
import { useMayOpen, useMe } from "../api/me";
import { signOut } from "../api/session";
import { InboxCount } from "../inbox/InboxCount";
import { Button, Empty, Loading, Toasts } from "../ui";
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
  const { isFetched } = useMe();
  const mayOpen = useMayOpen();
  const places = PLACES.filter((place) => mayOpen(place.to));
  if (!isFetched) return <Loading />;
  if (!places[0]) return <NotForPeople />;
  if (!mayOpen(pathname)) return <Navigate to={places[0].to} replace />;
  return (
    <div className="shell">
      <nav className="rail" aria-label="Main">
        <img src={logo} alt="Depute" width={28} height={28} />
        {places.map(({ to, label, icon: Icon, here, extra }) => (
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
      <CommandPalette places={places} />
      <Toasts />
    </div>
  );
}

function NotForPeople() {
  const leave = <Button onClick={() => signOut()}>Sign out</Button>;
  return (
    <Empty icon={KeyRound} title="This key is for a back end" actions={leave}>
      The studio needs an admin, builder or operator key.
    </Empty>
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
