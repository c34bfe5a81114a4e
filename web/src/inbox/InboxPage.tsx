import { Page } from "../ui";

export function InboxPage() {
  return <Page title="Inbox" />;
}
