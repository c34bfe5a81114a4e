import { Command as Cmdk } from "cmdk";
import { useEffect } from "react";
import { useNavigate } from "react-router";
import { useWorkflows, workflowPath } from "../api/queries";
import { Dialog } from "../ui";
import { byWords, onKey, useCommandState, type Command } from "./commands";

const MOD = navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl";

type Props = { places: { to: string; label: string }[] };

export function CommandPalette({ places }: Props) {
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return useCommandState((state) => state.open) ? <Opened places={places} /> : null;
}

function Opened({ places }: Props) {
  const navigate = useNavigate();
  const workflows = useWorkflows().data ?? [];
  const all: Command[] = [
    ...useCommandState((state) => state.commands).filter((command) => !command.hidden),
    ...workflows.map(({ id, name }) => ({
      group: "Workflows",
      label: name,
      run: () => navigate(workflowPath(id)),
    })),
    ...places.map(({ to, label }) => ({ group: "Go to", label, run: () => navigate(to) })),
  ];
  const close = () => useCommandState.setState({ open: false });
  return (
    <Dialog title="Commands" bare onClose={close}>
      <Cmdk label="Search commands" filter={byWords} loop>
        <Cmdk.Input
          className="search"
          placeholder="Find an action, a workflow or a kind of node…"
        />
        <Cmdk.List label="Commands">
          <Cmdk.Empty>Nothing has that name.</Cmdk.Empty>
          {[...Map.groupBy(all, (command) => command.group)].map(([group, commands]) => (
            <Cmdk.Group key={group} heading={group}>
              {commands.map(({ label, keys, run }, n) => (
                <Cmdk.Item
                  key={n}
                  value={`${label} ${group} ${n}`}
                  className="menu-item"
                  onSelect={() => (close(), setTimeout(run))}
                >
                  <span className="grow truncate">{label}</span>
                  {keys && <kbd>{keys.replace("Mod", MOD).replaceAll("+", " ")}</kbd>}
                </Cmdk.Item>
              ))}
            </Cmdk.Group>
          ))}
        </Cmdk.List>
      </Cmdk>
    </Dialog>
  );
}
