// Radix's scroll lock adds a <style> element, which the content security policy refuses. So the
// dialog has a plain backdrop and menus are not modal.
import { X, type LucideIcon } from "lucide-react";
import { Dialog as RadixDialog, DropdownMenu } from "radix-ui";
import { useState, type ReactNode } from "react";
import { Button, cx, IconButton } from "./controls";

type DialogProps = {
  title: string;
  onClose: () => void;
  wide?: boolean;
  /** No heading and no padding. */
  bare?: boolean;
  children: ReactNode;
};

/** Open for as long as it is rendered. */
export function Dialog({ title, onClose, wide, bare, children }: DialogProps) {
  const [opener] = useState(document.activeElement);
  const refocus = () =>
    document.activeElement === document.body && (opener as HTMLElement)?.focus();
  return (
    <RadixDialog.Root open onOpenChange={onClose}>
      <RadixDialog.Portal>
        <div className="overlay" />
        <RadixDialog.Content
          className={cx("floating dialog", wide && "wide", bare ? "bare" : "stack")}
          aria-describedby={undefined}
          onCloseAutoFocus={refocus}
        >
          <div className={bare ? "sr-only" : "row"}>
            <RadixDialog.Title className="grow">{title}</RadixDialog.Title>
            {!bare && <IconButton small icon={X} label="Close" onClick={onClose} />}
          </div>
          {children}
        </RadixDialog.Content>
      </RadixDialog.Portal>
    </RadixDialog.Root>
  );
}

export function Actions({ onCancel, children }: { onCancel: () => void; children: ReactNode }) {
  return (
    <div className="dialog-actions">
      <Button onClick={onCancel}>Cancel</Button>
      {children}
    </div>
  );
}

export function Menu({ trigger, children }: { trigger: ReactNode; children: ReactNode }) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          className="floating menu"
          align="end"
          sideOffset={4}
          collisionPadding={8}
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

type ItemProps = { icon?: LucideIcon; danger?: boolean; onSelect: () => void; children: ReactNode };

export function MenuItem({ icon: Icon, danger, onSelect, children }: ItemProps) {
  return (
    <DropdownMenu.Item className={cx("menu-item", danger && "danger")} onSelect={onSelect}>
      {Icon && <Icon />}
      {children}
    </DropdownMenu.Item>
  );
}
