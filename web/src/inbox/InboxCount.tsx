/** Sits inside the navigation's Inbox link, which is `position: relative`. */
export function InboxCount() {
  return null;
}
