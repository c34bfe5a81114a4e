import {
  CircleAlert,
  CircleCheck,
  Info,
  LoaderCircle,
  TriangleAlert,
  type LucideIcon,
} from "lucide-react";
import type { ReactNode } from "react";
import { cx } from "./controls";

export type Tone = "neutral" | "accent" | "ok" | "warn" | "danger";

export const TONE_ICONS: Record<Tone, LucideIcon> = {
  neutral: Info,
  accent: Info,
  ok: CircleCheck,
  warn: TriangleAlert,
  danger: CircleAlert,
};

type Toned = { tone?: Tone; children: ReactNode };

export function Badge({ tone = "neutral", icon: Icon, children }: Toned & { icon?: LucideIcon }) {
  return (
    <span className={cx("badge", tone)}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

export function Note({ tone = "neutral", children }: Toned) {
  const Icon = TONE_ICONS[tone];
  return (
    <div className={cx("note", tone)} role={tone === "danger" ? "alert" : "note"}>
      <Icon />
      <div className="note-body">{children}</div>
    </div>
  );
}

export function ErrorNote({ error }: { error: Error | null | undefined }) {
  return error ? <Note tone="danger">{error.message}</Note> : null;
}

export function Loading() {
  return (
    <div className="empty muted" role="status" aria-label="Loading">
      <span>
        <LoaderCircle className="spin" />
      </span>
    </div>
  );
}

type EmptyProps = { icon: LucideIcon; title: string; children?: ReactNode; actions?: ReactNode };

export function Empty({ icon: Icon, title, children, actions }: EmptyProps) {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

type PageProps = { title: string; lead?: ReactNode; actions?: ReactNode; children?: ReactNode };

/** A scrolling page with a heading, which also names the browser's tab. */
export function Page({ title, lead, actions, children }: PageProps) {
  return (
    <div className="page">
      <title>{`${title} · Depute`}</title>
      <div className="page-inner">
        <header className="row">
          <div className="grow">
            <h1>{title}</h1>
            {lead && <p className="muted">{lead}</p>}
          </div>
          {actions}
        </header>
        {children}
      </div>
    </div>
  );
}
